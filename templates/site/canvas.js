// Drawing cards and edges, and moving about them by pointer and keyboard.

/** Below this scale text cannot be read, so cards are plain tiles. */
const READABLE = 0.3;

/** A column is not known by its name alone. @param {Card} card */
function oneLine(card) {
  return card.node ? card.title : `${card.note}.${card.title}`;
}

class Canvas {
  constructor() {
    this.element = byId("canvas");
    this.scene = byId("scene");
    /** @type {Card[]} */
    this.cards = [];
    /** @type {number[][]} */
    this.children = [];
    /** @type {SVGElement[]} */
    this.drawn = [];
    /** @type {Layout} */
    this.layout = { boxes: [], edges: [], cardHeight: 0, width: 0, height: 0 };
    this.lit = svg("path");
    this.captions = svg("g", { "aria-hidden": true });
    this.camera = { x: 0, y: 0, scale: 1 };
    this.chosen = -1;
    /** Whether the user has moved the camera since the graph was fitted. */
    this.moved = false;
    this.ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
    this.ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
    this.listen();
    new ResizeObserver(() => this.settle()).observe(this.element);
  }

  /** @param {Card[]} cards @param {boolean} refit */
  draw(cards, refit) {
    const { width, height } = this.element.getBoundingClientRect();
    const widthOf = (/** @type {Card} */ card, /** @type {boolean} */ slim) =>
      Math.ceil(Math.min(300, slim ? 42 + this.measure(oneLine(card)) : 62 + Math.max(this.measure(card.title), 0.8 * this.measure(card.note))));
    this.cards = cards;
    this.children = cards.map(() => []);
    cards.forEach((card, i) => card.parents.forEach((parent) => this.children[parent].push(i)));
    this.layout = layOut(cards, widthOf, width / Math.max(1, height - 150) || 1.6);
    const { cardHeight } = this.layout;
    this.drawn = cards.map((card, i) => {
      const box = this.layout.boxes[i];
      return svg("a", { href: card.href, transform: `translate(${box.x} ${box.y - cardHeight / 2})`, tabindex: -1, "data-place": i, "data-key": card.key },
        svg("rect", { class: "face", width: box.width, height: cardHeight, rx: 3 + cardHeight / 7 }));
    });
    this.chosen = -1;
    this.lit = svg("path", { class: "edges lit" });
    show(this.scene, this.layout.blocks ? this.ribbons() : svg("path", { class: "edges", d: this.layout.edges.map((edge) => edge.path).join("") }), this.drawn, this.lit, this.captions);
    if (!this.layout.blocks) this.drawn[0]?.before(this.lit);
    this.moved &&= !refit;
    this.look(this.camera.x, this.camera.y, refit ? READABLE / 2 : this.camera.scale);
    this.caption();
  }

  /** Thousands of edges say nothing, so a band stands for all that join two neighbouring blocks. */
  ribbons() {
    const { blocks = [], height } = this.layout;
    const outline = blocks.slice(1).map(({ x, top }, i) => {
      const left = blocks[i].x + blocks[i].width + ROW_GAP, right = x - ROW_GAP, middle = (left + right) / 2, [a, b] = [blocks[i].top + ROW_GAP / 2, top + ROW_GAP / 2];
      return `M${left} ${a}C${middle} ${a} ${middle} ${b} ${right} ${b}V${height - b}C${middle} ${height - b} ${middle} ${height - a} ${left} ${height - a}z`;
    });
    return svg("path", { class: "ribbons", d: outline.join("") });
  }

  /** Says above each block how many nodes it has and, if there is room, from which folders. */
  caption() {
    const { scale } = this.camera;
    show(this.captions, this.layout.blocks?.map(({ x, top, width, places }) => {
      const folders = Map.groupBy(places.flatMap((i) => this.cards[i].node ?? []), (node) => foldersOf(node).slice(0, 2).at(-1) ?? "");
      const names = [...folders].sort(([, a], [, b]) => b.length - a.length).map(([name]) => name).join(", "), room = width * scale;
      return room > 16 && svg("text", { class: "note", transform: `translate(${x} ${top}) scale(${1 / scale})`, y: -6 },
        svg("tspan", { class: "title" }, formatNumber(places.length)), room > 90 && svg("tspan", { dx: 5 }, this.clip(names, (room - 36) / 0.8)));
    }));
  }

  /** @param {string} text */
  measure(text) {
    return this.ruler.measureText(text).width;
  }

  /** @param {string} text @param {number} width */
  clip(text, width) {
    const whole = this.measure(text), letters = [...text];
    return whole <= width ? text : letters.slice(0, Math.floor(letters.length * width / whole) - 2).join("") + "…";
  }

  /** In a large graph only the cards in view have their text, which is most of the cost of drawing. */
  label() {
    const slim = this.layout.cardHeight === SLIM_HEIGHT;
    const { x, y, scale } = this.camera, inView = (/** @type {number} */ at, /** @type {number} */ room) => at > -400 && at < room + 100;
    this.cards.forEach((card, i) => {
      const box = this.layout.boxes[i], { width } = box, words = this.drawn[i].children[1];
      if (this.layout.blocks && !(inView(x + box.x * scale, innerWidth) && inView(y + box.y * scale, innerHeight))) return words?.remove();
      if (words) return;
      const [inset, side] = slim ? [3, 20] : [11, 28], left = inset + side + (slim ? 7 : 8), room = width - left - 9;
      fill(this.drawn[i], {}, [svg("g", { class: "words" },
        svg("rect", { class: "badge", x: inset, y: inset, width: side, height: side, rx: side / 4 }),
        svg("path", { class: "glyph", d: ICONS[card.icon], transform: `translate(${inset + side / 2 - 8} ${inset + side / 2 - 8})` }),
        svg("text", { class: "title", x: left, y: slim ? 17.5 : 22 }, this.clip(slim ? oneLine(card) : card.title, room)),
        !slim && svg("text", { class: "note", x: left, y: 38 }, this.clip(card.note, room / 0.8)),
        svg("g", { class: "sign", transform: `translate(${width - 11} -5)` }, svg("circle", { cx: 8, cy: 8, r: 8 }),
          svg("path", { d: ICONS[toneOf(card.node && statusOf(card.node))], transform: "translate(2 2) scale(.75)" })))]);
    });
  }

  /** Colours the cards by status, and picks out the lineage of the chosen one. */
  paint() {
    const { cards, chosen } = this;
    const up = reach(chosen < 0 ? [] : [chosen], (i) => cards[i].parents), down = reach(chosen < 0 ? [] : [chosen], (i) => this.children[i]);
    cards.forEach((card, i) => {
      const status = card.node && statusOf(card.node), tone = toneOf(status), element = this.drawn[i];
      const apart = chosen >= 0 && !up.has(i) && !down.has(i);
      fill(element, {
        class: ["card", tone, i === chosen && "chosen", apart && "apart", card.node?.last?.earlier && status === card.node.last.status && "earlier"].filter(Boolean).join(" "),
        "aria-label": [card.title, card.note, status].filter(Boolean).join(", "), href: card.href, tabindex: i === Math.max(0, chosen) ? 0 : -1,
      }, []);
      element.querySelector(".sign path")?.setAttribute("d", ICONS[tone]);
    });
    this.light(({ from, to }) => up.has(to) && up.has(from) || down.has(from) && down.has(to));
  }

  /** @param {(edge: {from: number, to: number}) => boolean} wanted */
  light(wanted) {
    this.lit.setAttribute("d", this.layout.edges.filter(wanted).map((edge) => edge.path).join(""));
  }

  /** @param {string} key */
  choose(key) {
    this.chosen = this.cards.findIndex((card) => card.key === key);
    this.paint();
    this.settle();
  }

  settle() {
    if (this.element.clientWidth === 0) return;
    if (!this.moved) this.fit();
    if (!this.moved && this.chosen < 0 && this.cards.length > 0 && this.cards.length <= 30) this.reveal(0);
    if (this.chosen >= 0) this.reveal(this.chosen);
  }

  fit() {
    const { width, height } = this.element.getBoundingClientRect(), layout = this.layout;
    const margin = Math.min(36, width / 30), room = height - 130;
    const scale = Math.max(0.002, Math.min(1.1, (width - 2 * margin) / layout.width, room / layout.height));
    this.moved = false;
    this.look((width - layout.width * scale) / 2, 72 + (room - layout.height * scale) / 2, scale);
  }

  /** Brings a card into view, large enough to read. @param {number} place */
  reveal(place) {
    const { width, height } = this.element.getBoundingClientRect(), box = this.layout.boxes[place], { x, y } = this.camera;
    const scale = this.camera.scale < 0.5 ? 0.8 : this.camera.scale, left = x + box.x * scale, middle = y + box.y * scale;
    if (scale !== this.camera.scale || left < 0 || left + box.width * scale > width || middle < 70 || middle > height - 40) {
      const within = (/** @type {number} */ at, /** @type {number} */ room, /** @type {number} */ size, /** @type {number} */ margin) =>
        (size < room - 2 * margin ? (room - size) / 2 : Math.min(margin, Math.max(room - size - margin, at)));
      this.look(within(width / 2 - (box.x + box.width / 2) * scale, width, this.layout.width * scale, 24),
        within(height / 2 - box.y * scale, height, this.layout.height * scale, 64), scale);
    }
  }

  /** @param {number} x @param {number} y @param {number} scale */
  look(x, y, scale) {
    const rescaled = scale !== this.camera.scale;
    this.camera = { x, y, scale };
    if (rescaled) this.caption();
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.element.classList.toggle("far", scale < READABLE);
    if (scale >= READABLE) this.label();
  }

  /** Zooms about a point of the window, or the middle. @param {number} factor @param {{clientX: number, clientY: number}} [point] */
  zoom(factor, point) {
    const frame = this.element.getBoundingClientRect(), { x, y, scale } = this.camera;
    const atX = point ? point.clientX - frame.left : frame.width / 2, atY = point ? point.clientY - frame.top : frame.height / 2;
    const next = Math.min(2, Math.max(0.002, scale * factor));
    this.moved = true;
    this.look(atX - (atX - x) * next / scale, atY - (atY - y) * next / scale, next);
  }

  /** @param {Event} event */
  placeOf(event) {
    return Number(/** @type {Element} */ (event.target).closest("[data-place]")?.getAttribute("data-place") ?? -1);
  }

  listen() {
    /** @type {Map<number, PointerEvent>} */
    const pressed = new Map();
    let travelled = 0;
    fill(this.element, {
      pointerdown: (/** @type {PointerEvent} */ event) => {
        if (event.button === 0) pressed.set(event.pointerId, event);
        travelled = 0;
      },
      click: (/** @type {MouseEvent} */ event) => {
        if (travelled > 4 && event.detail > 0) event.preventDefault();
      },
      dragstart: (/** @type {Event} */ event) => event.preventDefault(),
      pointerover: (/** @type {PointerEvent} */ event) => pressed.size === 0 && this.hover(this.placeOf(event)),
      pointerleave: () => this.hover(-1),
      keydown: (/** @type {KeyboardEvent} */ event) => this.step(event),
    }, []);
    this.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002)), event);
    }, { passive: false });
    addEventListener("pointermove", (event) => {
      const before = pressed.get(event.pointerId);
      if (!before) return;
      const other = [...pressed.values()].find((pointer) => pointer !== before);
      const apart = (/** @type {PointerEvent} */ a, /** @type {PointerEvent} */ b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
      pressed.set(event.pointerId, event);
      travelled += apart(event, before);
      this.moved ||= travelled > 4;
      if (other) this.zoom(apart(event, other) / apart(before, other) || 1, other);
      else this.look(this.camera.x + event.clientX - before.clientX, this.camera.y + event.clientY - before.clientY, this.camera.scale);
    });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => pressed.clear());
  }

  /** Names the card under the pointer where its own text does not. @param {number} place */
  hover(place) {
    const tip = byId("tip"), card = this.cards[place], { x, y, scale } = this.camera;
    if (this.chosen < 0) this.light(({ from, to }) => from === place || to === place);
    tip.hidden = !card || scale >= 0.55 && this.measure(card.title) <= this.layout.boxes[place].width - 56;
    if (tip.hidden) return;
    const box = this.layout.boxes[place];
    show(tip, html("strong", {}, card.title), card.note);
    tip.style.left = `${x + (box.x + box.width / 2) * scale}px`;
    tip.style.top = `${y + (box.y - this.layout.cardHeight / 2) * scale}px`;
  }

  /** Left and right follow edges; up and down stay in the column. @param {KeyboardEvent} event */
  step(event) {
    const from = this.placeOf(event), { boxes } = this.layout;
    if (from < 0 || !event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    const sideways = event.key === "ArrowLeft" || event.key === "ArrowRight", sign = event.key === "ArrowLeft" || event.key === "ArrowUp" ? -1 : 1;
    const linked = !sideways ? [] : sign < 0 ? this.cards[from].parents : this.children[from];
    const beyond = (/** @type {Box} */ box) => sign * (sideways ? box.x - boxes[from].x : box.x === boxes[from].x ? box.y - boxes[from].y : 0) > 0;
    const distance = (/** @type {number} */ i) => 1000 * Math.abs(boxes[i].x - boxes[from].x) + Math.abs(boxes[i].y - boxes[from].y);
    const [next] = (linked.length > 0 ? linked : boxes.flatMap((box, i) => (beyond(box) ? [i] : []))).toSorted((a, b) => distance(a) - distance(b));
    if (next === undefined) return;
    this.reveal(next);
    this.drawn[next].focus({ preventScroll: true });
    this.hover(next);
  }
}
