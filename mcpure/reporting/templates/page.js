// Draws each chart to fit its place, and again when the window's width changes.
(() => {
  const packed = document.getElementById("specs")?.textContent;
  const unpacked = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  const specs = packed ? unpacked(Uint8Array.from(atob(packed), (c) => c.charCodeAt(0))).text() : "[]";
  const places = [...document.querySelectorAll(".chart")];
  const drawn = new Map();
  const AXIS = 42, SPACING = 20, MARGIN = 8;

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  const text = { labelColor: "#46515e", labelFontSize: 11, titleColor: "#46515e", titleFontSize: 12 };
  const config = (width) => ({
    font: getComputedStyle(document.body).fontFamily,
    view: { stroke: null },
    axis: { ...text, titleFontWeight: "normal", gridColor: "#e9ecf0", domainColor: "#aab2bc", tickColor: "#aab2bc" },
    legend: { ...text, titleFontWeight: "normal", offset: 12, ...(width < 400 && { columnPadding: 6 }) },
  });

  // Our own tooltip, because Vega's runs off a narrow screen and does not answer a tap.
  const tip = document.body.appendChild(element("dl", { id: "vg-tooltip-element", role: "tooltip" }));
  function showTip(event, value) {
    const shown = value !== undefined && value !== null && value !== "";
    tip.classList.toggle("visible", shown);
    if (!shown) return;
    const rows = typeof value === "object" ? Object.entries(value) : [["", value]];
    tip.replaceChildren(...rows.filter(([, told]) => told !== undefined && told !== "undefined")
      .flatMap(([name, told]) => [element("dt", { textContent: name }), element("dd", { textContent: told })]));
    const { clientWidth, clientHeight } = document.documentElement;
    const within = (start, size, room) => `${Math.max(MARGIN, Math.min(start, room - size - MARGIN))}px`;
    const above = event.clientY - tip.offsetHeight - 2 * MARGIN;
    tip.style.left = within(event.clientX + MARGIN, tip.offsetWidth, clientWidth);
    tip.style.top = within(above < MARGIN ? event.clientY + 2 * MARGIN : above, tip.offsetHeight, clientHeight);
  }
  for (const kind of ["scroll", "pointerdown"]) addEventListener(kind, (event) => showTip(event), true);

  // Grids keep their cells' shape, and go under one another where they would be cramped.
  function fitGrid(spec, width) {
    const grid = spec.spec ?? spec;
    const was = grid.width.step, square = was === grid.height.step;
    const room = (across) =>
      ((width - SPACING * (across - 1)) / across - AXIS) / grid.encoding.x.scale.domain.length;
    while (spec.facet && spec.columns > 1 && room(spec.columns) < 0.72 * was) spec.columns -= 1;
    const step = Math.min(room(spec.columns ?? 1), was * 1.2);
    grid.width.step = step;
    if (square) grid.height.step = step;
    const shrink = Math.min(1, (square ? 1.25 : 1.07) * step / was);
    for (const { mark } of grid.layer) {
      if (mark.fontSize) mark.fontSize *= shrink;
      for (const offset of ["dx", "dy"]) if (mark[offset]) mark[offset] *= step / was;
    }
  }

  function fitted(spec, width, fluid) {
    if (fluid && (spec.spec ?? spec).width?.step) fitGrid(spec, width);
    else if (typeof spec.width === "number" && !spec.autosize && (fluid || spec.width + AXIS > width)) {
      spec.autosize = { type: "fit-x", contains: "padding" };
      spec.width = width;
    }
    return fluid ? { ...spec, padding: { left: 1, right: 3, top: 3, bottom: 3 } } : spec;
  }

  async function draw(place, spec, width) {
    const before = drawn.get(place);
    for (const param of before ? spec.params ?? [] : []) { // A slider stays where the reader left it.
      if (param.bind && !param.select) param.value = before.view.signal(param.name);
    }
    before?.finalize();
    const tooltip = (_handler, event, _item, value) => event?.pointerType === "touch" || showTip(event, value);
    const options = { mode: "vega-lite", renderer: "svg", actions: false, config: config(width), tooltip };
    const { view, finalize } = await vegaEmbed(place, fitted(spec, width, "fluid" in place.dataset), options);
    view.addEventListener("click", (event, item) => showTip(event, item?.tooltip));
    drawn.set(place, { width, view, finalize });
  }

  async function drawAll() {
    const widths = places.map((place) => place.clientWidth);
    for (const [at, spec] of JSON.parse(await specs).entries()) {
      const place = places[at], width = widths[at];
      if (!width || drawn.get(place)?.width === width) continue;
      try {
        await draw(place, spec, width);
      } catch (error) {
        console.error(error);
        const message = `This chart could not be drawn: ${error.message}`;
        place.replaceChildren(element("p", { className: "failure", textContent: message }));
      }
      await new Promise((next) => setTimeout(next)); // Lets the browser show what is ready.
    }
    document.body.dataset.drawn = Math.round(performance.now());
    if (window.frameElement) frameElement.style.height = `${document.documentElement.offsetHeight + 2}px`;
  }

  let queue = drawAll(), timer;
  addEventListener("resize", () => {
    clearTimeout(timer);
    timer = setTimeout(() => matchMedia("print").matches || (queue = queue.then(drawAll)), 150);
  });

  // In a notebook's frame, a link within the page would load the notebook's own address.
  for (const link of location.protocol === "about:" ? document.querySelectorAll("nav a") : []) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      document.querySelector(link.getAttribute("href")).scrollIntoView();
    });
  }
})();
