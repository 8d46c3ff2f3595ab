// Draws each chart to fit its place, and again when the window's width changes.
(() => {
  const packed = document.getElementById("specs")?.textContent;
  const unpacked = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  const specs = packed ? unpacked(Uint8Array.from(atob(packed), (c) => c.charCodeAt(0))).text() : "[]";
  const places = [...document.querySelectorAll(".chart")];
  const drawn = new Map();
  const AXIS = 42, SPACING = 20;

  const text = { labelColor: "#46515e", labelFontSize: 11, titleColor: "#46515e", titleFontSize: 12 };
  const config = (width) => ({
    font: getComputedStyle(document.body).fontFamily,
    view: { stroke: null },
    axis: { ...text, titleFontWeight: "normal", gridColor: "#e9ecf0", domainColor: "#aab2bc", tickColor: "#aab2bc" },
    legend: { ...text, titleFontWeight: "normal", offset: 12, ...(width < 400 && { columnPadding: 6 }) },
  });

  // Grids keep their cells' shape, and go under one another where two would be cramped.
  function fitGrid(spec, width) {
    const grid = spec.spec ?? spec;
    const was = grid.width.step, square = was === grid.height.step;
    const room = (across) =>
      ((width - SPACING * (across - 1)) / across - AXIS) / grid.encoding.x.scale.domain.length;
    if (spec.facet && room(spec.columns) < 0.72 * was) spec.columns = 1;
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

  async function drawAll() {
    const widths = places.map((place) => place.clientWidth);
    for (const [at, spec] of JSON.parse(await specs).entries()) {
      const place = places[at], width = widths[at];
      if (!width || drawn.get(place)?.width === width) continue;
      try {
        drawn.get(place)?.finalize();
        const options = { mode: "vega-lite", renderer: "svg", actions: false, config: config(width) };
        const { finalize } = await vegaEmbed(place, fitted(spec, width, "fluid" in place.dataset), options);
        drawn.set(place, { width, finalize });
      } catch (error) {
        console.error(error);
        const message = `This chart could not be drawn: ${error.message}`;
        place.replaceChildren(Object.assign(document.createElement("p"), { className: "failure", textContent: message }));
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
})();
