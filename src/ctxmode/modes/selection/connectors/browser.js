// Runs outside the page's frame, with `source` and `job` defined. Leaves its answer in an <output>.
const STILL = `*, ::before, ::after { transition: none !important; animation: none !important }
  noscript { display: none !important }`;

function ownTransform(style) {
  const { rotate, scale, transform } = style;
  const steps = [
    /^\S+deg$/.test(rotate) ? `rotate(${rotate})` : "",
    scale === "none" ? "" : `scale(${scale.split(" ").slice(0, 2)})`,
    transform === "none" ? "" : transform,
  ];
  return steps.join(" ").trim();
}

function scene(page, elements) {
  const values = [], places = new Map(), isTurned = [];
  const nodes = elements.map((element, at) => {
    if (!element) return null;
    const [parent, , kind] = job.nodes[at];
    const style = page.defaultView.getComputedStyle(element);
    const own = job.properties[kind].map((name) => style.getPropertyValue(name));
    const key = `${kind};${own.join(";")}`;
    if (!places.has(key)) {
      places.set(key, values.length);
      values.push(Object.fromEntries(job.properties[kind].map((name, at) => [name, own[at]])));
    }
    const { x, y, width, height } = element.getBoundingClientRect();
    const bounds = width || height || element.getClientRects().length ? [x, y, width, height] : null;
    const transform = ownTransform(style);
    isTurned[at] = transform || isTurned[parent];
    if (!isTurned[at]) return [places.get(key), bounds];
    const { a, b, c, d } = new DOMMatrix(transform);
    const size = [element.offsetWidth ?? element.clientWidth, element.offsetHeight ?? element.clientHeight];
    return [places.get(key), bounds, [a, b, c, d, ...size]];
  });
  return { values, nodes };
}

async function scenes(page) {
  for (const textContent of [...source.sheets, STILL]) {
    page.head.append(Object.assign(page.createElement("style"), { textContent }));
  }
  frame.style = `border: 0; width: ${source.width}px; height: ${source.height}px; visibility: hidden`;
  page.documentElement.getBoundingClientRect(); // fonts start to load at the first layout
  await page.fonts.ready;
  const elements = [];
  for (const [parent, place] of job.nodes) {
    elements.push(parent < 0 ? page.documentElement : elements[parent]?.children[place]);
  }
  const found = { "": scene(page, elements) };
  for (const [state, [own, around]] of Object.entries(job.states)) {
    const added = elements.slice(0, job.chosen + 1).flatMap((element, at) =>
      Object.entries(at === job.chosen ? own : around)
        .filter(([name]) => !element.hasAttribute(name))
        .map(([name, value]) => [element, name, value]),
    );
    for (const [element, name, value] of added) element.setAttribute(name, value);
    found[state] = scene(page, elements);
    for (const [element, name] of added) element.removeAttribute(name);
  }
  return found;
}

// Laying out is most of the cost, so the frame is hidden until it has its styles, and the answer always.
const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-same-origin", srcdoc: source.html });
frame.style = "display: none";
frame.onload = async () => {
  const textContent = await scenes(frame.contentDocument).then(JSON.stringify, String);
  document.body.hidden = true;
  document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent }));
};
document.body.append(frame);
