// A layered layout, left to right. It runs in the page, because each filter needs a new one.

const CARD_HEIGHT = 50, ROW_GAP = 16, LAYER_GAP = 46;
/** Above this many cards, tall layers are folded into blocks so that the whole fits a screen. */
const FOLD_ABOVE = 250;
/** Long edges get lanes between the cards, unless they would need more than this many. */
const MAX_LANES = 1500;

/** @typedef {{card: number, y: number, height: number, before: Slot[], after: Slot[]}} Slot a card, or an edge passing a layer */

/** @param {Card[]} cards parents first @param {(card: Card) => number} widthOf @param {number} aspect @returns {Layout} */
function layOut(cards, widthOf, aspect) {
  const ranks = rankCards(cards);
  /** @type {Slot[][]} */
  const layers = Array.from({ length: ranks.reduce((a, b) => Math.max(a, b + 1), 0) }, () => []);
  const addSlot = (/** @type {number} */ card, /** @type {number} */ rank) => {
    /** @type {Slot} */
    const slot = { card, y: layers[rank].length, height: card < 0 ? 14 : CARD_HEIGHT + (cards.length > 30 ? 1 : 2) * ROW_GAP, before: [], after: [] };
    layers[rank].push(slot);
    return slot;
  };
  const slots = cards.map((_, i) => addSlot(i, ranks[i]));
  const links = cards.flatMap((card, to) => card.parents.map((from) => ({ from, to })));
  if (cards.length > FOLD_ABOVE) return fold(layers, links, cards, aspect);

  const routed = links.reduce((sum, { from, to }) => sum + ranks[to] - ranks[from] - 1, 0) <= MAX_LANES;
  const chains = links.map(({ from, to }) => {
    const chain = [slots[from]];
    for (let rank = ranks[from] + 1; routed && rank < ranks[to]; rank++) chain.push(addSlot(-1, rank));
    chain.push(slots[to]);
    chain.slice(1).forEach((slot, i) => {
      slot.before.push(chain[i]);
      chain[i].after.push(slot);
    });
    return chain;
  });
  untangle(layers);
  straighten(layers);
  const top = layers.reduce((least, layer) => Math.min(least, layer[0]?.y ?? Infinity), Infinity) - CARD_HEIGHT / 2;
  let x = 0, height = 0;
  /** @type {Map<Slot, Box>} */
  const boxes = new Map();
  for (const layer of layers) {
    const width = layer.reduce((most, slot) => Math.max(most, slot.card < 0 ? 0 : widthOf(cards[slot.card])), 0);
    for (const slot of layer) {
      boxes.set(slot, { x, y: Math.round(slot.y - top), width });
      height = Math.max(height, slot.y - top + CARD_HEIGHT / 2);
    }
    x += width + LAYER_GAP;
  }
  const boxOf = (/** @type {Slot} */ slot) => /** @type {Box} */ (boxes.get(slot));
  return { boxes: slots.map(boxOf), edges: links.map((link, i) => ({ ...link, path: curve(chains[i].map(boxOf)) })), width: x - LAYER_GAP, height };
}

/** Each card comes after its parents, and one without parents just before its first child. @param {Card[]} cards */
function rankCards(cards) {
  const ranks = cards.map(() => 0), latest = cards.map(() => Infinity);
  cards.forEach((card, i) => {
    for (const parent of card.parents) ranks[i] = Math.max(ranks[i], ranks[parent] + 1);
    for (const parent of card.parents) latest[parent] = Math.min(latest[parent], ranks[i] - 1);
  });
  return ranks.map((rank, i) => (cards[i].parents.length === 0 && latest[i] < Infinity ? latest[i] : rank));
}

/** @param {Slot[]} slots @param {number} otherwise */
function meanY(slots, otherwise) {
  return slots.length === 0 ? otherwise : slots.reduce((sum, slot) => sum + slot.y, 0) / slots.length;
}

/** Orders each layer by where its neighbours are, back and forth, to spare crossings. @param {Slot[][]} layers */
function untangle(layers) {
  const spread = (/** @type {Slot[]} */ layer) => layer.forEach((slot, i) => (slot.y = (i + 0.5) / layer.length));
  layers.forEach(spread);
  for (let pass = 0; pass < 7; pass++) {
    for (const layer of pass % 2 ? layers.toReversed() : layers) {
      for (const slot of layer) slot.y = meanY(pass % 2 ? slot.after : slot.before, slot.y);
      spread(layer.sort((a, b) => a.y - b.y));
    }
  }
}

/** Moves each slot as near to its neighbours as the order allows. Slots that would overlap move as one.
 * @param {Slot[][]} layers */
function straighten(layers) {
  for (let pass = 0; pass < 16; pass++) {
    for (const layer of pass % 2 ? layers.toReversed() : layers) {
      /** @type {{sum: number, size: number}[]} */
      const runs = [];
      let used = 0;
      const offsets = layer.map((slot) => (used += slot.height) - slot.height / 2);
      layer.forEach((slot, i) => {
        const run = { sum: meanY(pass === 0 ? slot.before : [...slot.before, ...slot.after], pass === 0 ? 0 : slot.y) - offsets[i], size: 1 };
        for (let last = runs.at(-1); last && last.sum / last.size > run.sum / run.size; last = runs.at(-1)) {
          run.sum += last.sum;
          run.size += last.size;
          runs.pop();
        }
        runs.push(run);
      });
      let i = 0;
      for (const { sum, size } of runs) for (const end = i + size; i < end; i++) layer[i].y = sum / size + offsets[i];
    }
  }
}

/** @param {Slot[][]} layers @param {{from: number, to: number}[]} links @param {Card[]} cards @param {number} aspect @returns {Layout} */
function fold(layers, links, cards, aspect) {
  const pathOf = (/** @type {Slot} */ slot) => cards[slot.card].node?.path ?? "";
  const width = 190, across = width + ROW_GAP, down = CARD_HEIGHT + ROW_GAP, gap = width;
  const widthWith = (/** @type {number} */ rows) => layers.reduce((sum, layer) => sum + Math.ceil(layer.length / rows) * across + gap, -gap);
  const tallest = layers.reduce((most, layer) => Math.max(most, layer.length), 0);
  let rows = Math.min(tallest, Math.ceil(Math.sqrt(cards.length)));
  while (rows < tallest && widthWith(rows) > aspect * rows * down) rows++;
  /** @type {Box[]} */
  const boxes = [];
  let x = 0;
  const blocks = layers.map((layer) => {
    const columns = Math.ceil(layer.length / rows), top = (rows - Math.ceil(layer.length / columns)) / 2;
    const block = { x, top: top * down, width: columns * across - ROW_GAP, places: layer.map((slot) => slot.card) };
    layer.sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
    layer.forEach((slot, i) => (boxes[slot.card] = { x: x + (i % columns) * across, y: (top + Math.floor(i / columns) + 0.5) * down, width }));
    x += block.width + gap;
    return block;
  });
  return { boxes, blocks, edges: links.map((link) => ({ ...link, path: curve([boxes[link.from], boxes[link.to]]) })), width: x - gap, height: rows * down };
}

/** @param {Box[]} boxes an edge's ends, and the lanes between them */
function curve(boxes) {
  return boxes.map((box, i) => {
    if (i === 0) return `M${box.x + box.width} ${box.y}`;
    const from = boxes[i - 1], middle = (from.x + from.width + box.x) / 2;
    return `C${middle} ${from.y} ${middle} ${box.y} ${box.x} ${box.y}` + (i < boxes.length - 1 ? `h${box.width}` : "");
  }).join("");
}
