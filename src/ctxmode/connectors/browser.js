// Runs outside the page's frame, with `job` defined. Leaves its answer in an <output>.
const STILL = "*, ::before, ::after { transition: none !important; animation: none !important }";

function measured(element, properties) {
  const style = element.ownerDocument.defaultView.getComputedStyle(element);
  const { x, y, width, height } = element.getBoundingClientRect();
  const steps = [
    /^\S+deg$/.test(style.rotate) ? `rotate(${style.rotate})` : "",
    style.scale === "none" ? "" : `scale(${style.scale.split(" ").slice(0, 2)})`,
    style.transform === "none" ? "" : style.transform,
  ];
  const { a, b, c, d } = new DOMMatrix(steps.join(" ").trim());
  return {
    bounds: [x, y, width, height],
    size: [element.offsetWidth ?? element.clientWidth, element.offsetHeight ?? element.clientHeight],
    transform: [a, b, c, d],
    values: Object.fromEntries(properties.map((name) => [name, style.getPropertyValue(name)])),
  };
}

async function scenes(page) {
  for (const [text, media] of [...job.sheets, [STILL, ""]]) {
    page.head.append(Object.assign(page.createElement("style"), { textContent: text, media }));
  }
  page.documentElement.getBoundingClientRect(); // fonts start to load at the first layout
  await page.fonts.ready;
  const known = new Map();
  const elements = job.selectors.map((selector) => {
    // Asking the whole page for each of thousands of elements would take seconds.
    const [, outer, place, tag] = selector.match(/^(.*)>(?::nth-child\((\d+)\)|([\w-]+))$/) ?? [];
    const children = known.get(outer)?.children;
    const inside = place ? children?.[place - 1] : [...(children ?? [])].find((child) => child.localName === tag);
    return known.set(selector, inside ?? page.querySelector(selector)).get(selector);
  });
  const ancestors = [];
  for (let outer = elements[0].parentElement; outer; outer = outer.parentElement) ancestors.unshift(outer);
  const scene = () => ({
    ancestors: ancestors.map((outer) => measured(outer, [])),
    elements: elements.map((element, at) => element && measured(element, job.properties[at])),
  });
  const found = { "": scene() };
  for (const [state, [own, around]] of Object.entries(job.states)) {
    const changes = [[elements[0], own], ...ancestors.map((outer) => [outer, around])].flatMap(([element, values]) =>
      Object.entries(values).map(([name, value]) => [element, name, value, element.getAttribute(name)]),
    );
    for (const [element, name, value] of changes) element.setAttribute(name, value);
    found[state] = scene();
    for (const [element, name, , old] of changes) {
      if (old === null) element.removeAttribute(name);
      else element.setAttribute(name, old);
    }
  }
  return found;
}

const frame = document.createElement("iframe");
frame.sandbox = "allow-same-origin";
frame.style = `border: 0; width: ${job.width}px; height: ${job.height}px`;
frame.srcdoc = job.html;
frame.onload = async () => {
  const output = document.createElement("output");
  output.textContent = await scenes(frame.contentDocument).then(JSON.stringify, String);
  document.body.replaceChildren(output);
};
document.body.append(frame);
