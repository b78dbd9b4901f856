// Runs outside the page's frame, anew for each page. `source` and `job` are browser.py's Document and Job.

/** An element's `rotate`, `scale` and `transform` as one list of functions, or "". */
function transformOf(style) {
  const { rotate, scale, transform } = style;
  const functions = [];
  if (/^\S+deg$/.test(rotate)) functions.push(`rotate(${rotate})`);
  if (scale !== "none") functions.push(`scale(${scale.split(" ").slice(0, 2)})`);
  if (transform !== "none") functions.push(transform);
  return functions.join(" ");
}

/** Null for an element that has no box. */
function boundsOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const hasBox = width || height || element.getClientRects().length;
  return hasBox ? [x, y, width, height] : null;
}

function measureScene(page, elements, job) {
  const values = [];
  const indexOfValues = new Map();
  const isTransformed = [];

  function measure(element, index) {
    if (!element) return null;
    const [parent, , propertiesIndex] = job.nodes[index];
    const names = job.properties[propertiesIndex];
    const style = page.defaultView.getComputedStyle(element);
    const computed = names.map((name) => style.getPropertyValue(name));
    const key = `${propertiesIndex};${computed.join(";")}`;
    if (!indexOfValues.has(key)) {
      indexOfValues.set(key, values.length);
      values.push(Object.fromEntries(names.map((name, place) => [name, computed[place]])));
    }
    const measurement = [indexOfValues.get(key), boundsOf(element)];

    const transform = transformOf(style);
    isTransformed[index] = transform || isTransformed[parent];
    if (isTransformed[index]) {
      const { a, b, c, d } = new DOMMatrix(transform);
      const size = [element.offsetWidth ?? element.clientWidth, element.offsetHeight ?? element.clientHeight];
      measurement.push([[a, b, c, d], size]);
    }
    return measurement;
  }

  return { values, nodes: elements.map(measure) };
}

function measureState(page, elements, job, [chosenAttributes, ancestorAttributes]) {
  const added = [];
  elements.slice(0, job.chosen + 1).forEach((element, index) => {
    const attributes = index === job.chosen ? chosenAttributes : ancestorAttributes;
    for (const [name, value] of Object.entries(attributes)) {
      if (element.hasAttribute(name)) continue;
      element.setAttribute(name, value);
      added.push([element, name]);
    }
  });
  const scene = measureScene(page, elements, job);
  for (const [element, name] of added) element.removeAttribute(name);
  return scene;
}

/** The frame inherits the policy, so it loads nothing. Without `allow-scripts` it runs nothing. */
function confinedFrame() {
  const httpEquiv = "Content-Security-Policy";
  const content = `default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:;
    base-uri 'none'; form-action 'none'`;
  if (!document.querySelector("meta")) {
    document.head.append(Object.assign(document.createElement("meta"), { httpEquiv, content }));
  }
  return Object.assign(document.createElement("iframe"), { sandbox: "allow-same-origin" });
}

async function loadPage(source) {
  const still = `*, ::before, ::after { transition: none !important; animation: none !important }
    noscript { display: none !important }`;
  // Laying out is most of the cost, so the frame has no box until it has its styles, and is never painted.
  const frame = confinedFrame();
  frame.srcdoc = source.html;
  frame.style = "display: none";
  await new Promise((resolve) => {
    frame.onload = resolve;
    document.body.replaceChildren(frame);
  });
  const page = frame.contentDocument;
  for (const textContent of [...source.sheets, still]) {
    page.head.append(Object.assign(page.createElement("style"), { textContent }));
  }
  frame.style = `border: 0; width: ${source.width}px; height: ${source.height}px; visibility: hidden`;
  page.documentElement.getBoundingClientRect(); // fonts start to load at the first layout
  await page.fonts.ready;
}

/** A Scene for each state, as JSON. The page is then dropped. */
function measurePage(job) {
  const frame = document.querySelector("iframe");
  const page = frame.contentDocument;
  const elements = [];
  for (const [parent, place] of job.nodes) {
    elements.push(parent < 0 ? page.documentElement : elements[parent]?.children[place]);
  }
  const scenes = { "": measureScene(page, elements, job) };
  for (const [state, attributes] of Object.entries(job.states)) {
    scenes[state] = measureState(page, elements, job, attributes);
  }
  setTimeout(() => frame.remove());
  return JSON.stringify(scenes);
}
