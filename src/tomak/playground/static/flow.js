import { h } from "./dom.js";

const BLOCK = 300;
const PIXELS_PER_ITEM = 2.5; // a guess at the height of a block that has never been drawn
let flows = 0;

/**
 * A scrolling run of any number of items. Only the blocks of items near the visible part are in the document.
 * It is one stop for the Tab key, and the arrow keys move through its items.
 *
 * `point(index, element)` hears of the item under the pointer or the cursor, `point(null)` of none,
 * `choose(index, element)` of a click or Enter, and `drawn()` of new elements.
 */
export class Flow {
  #prefix = `flow${flows++}-`;
  #blocks = [];
  #cursor = 0;
  #count = 0;

  constructor(kind, label, listeners) {
    this.listeners = listeners;
    const indexAt = (event) => event.target.closest("[data-index]")?.dataset.index;
    this.element = h("div", {
      class: `flow ${kind}`,
      role: "listbox",
      tabindex: 0,
      "aria-label": label,
      pointerover: (event) => this.#point(indexAt(event), event.target.closest("[data-index]")),
      pointerleave: (event) => event.pointerType !== "touch" && this.#point(), // a finger leaves at once
      blur: () => this.#point(),
      focus: () => this.element.matches(":focus-visible") && this.#moveTo(this.#cursor),
      click: (event) => indexAt(event) && this.#choose(Number(indexAt(event))),
      keydown: (event) => this.#press(event),
    });
    this.observer = new IntersectionObserver((entries) => this.#scrolled(entries), {
      root: this.element,
      rootMargin: "400px",
    });
  }

  /** `draw(index)` gives an item's nodes, its own element first. Blocks end where `endsLine(index)`, if they can. */
  show(count, draw, endsLine = () => true) {
    const [before, scrolled] = [this.#blocks, this.element.scrollTop];
    const heights = before.map((block) => block.element.offsetHeight);
    this.observer.disconnect();
    [this.#count, this.draw, this.#blocks] = [count, draw, []];
    for (let start = 0, end; start < count; start = end) {
      end = Math.min(start + BLOCK, count);
      while (end < count && end < start + 3 * BLOCK && !endsLine(end - 1)) end++;
      this.#blocks.push({ start, end, element: h("div", { role: "none" }) });
    }
    // Keeping the old heights and filling the same blocks at once keeps the view still while the user types.
    this.#blocks.forEach((block, index) => {
      if (before[index]?.filled ?? index === 0) this.#fill(block);
      else block.element.style.height = `${heights[index] || (block.end - block.start) * PIXELS_PER_ITEM}px`;
      this.observer.observe(block.element);
    });
    this.element.replaceChildren(...this.#blocks.map((block) => block.element));
    this.element.scrollTop = scrolled;
  }

  item(index) {
    return document.getElementById(this.#prefix + index);
  }

  #fill(block) {
    if (block.filled) return;
    for (let index = block.start; index < block.end; index++) {
      const nodes = this.draw(index);
      Object.assign(nodes[0], { id: this.#prefix + index, role: "option" });
      for (const node of nodes) node.dataset.index = index;
      block.element.append(...nodes);
    }
    block.element.style.height = "";
    block.filled = true;
  }

  #scrolled(entries) {
    for (const { target, isIntersecting, boundingClientRect } of entries) {
      const block = this.#blocks.find((block) => block.element === target);
      if (block && isIntersecting) this.#fill(block);
      else if (block?.filled && boundingClientRect.height) {
        target.style.height = `${boundingClientRect.height}px`;
        target.replaceChildren();
        block.filled = false;
      }
    }
    this.listeners.drawn();
  }

  #point(index, element = this.item(index)) {
    if (index === undefined) this.listeners.point(null);
    else this.listeners.point(Number(index), element);
  }

  #choose(index) {
    this.#cursor = index;
    this.listeners.choose(index, this.#reach(index));
  }

  #reach(index) {
    this.#fill(this.#blocks.find((block) => index < block.end));
    return this.item(index);
  }

  #moveTo(index) {
    if (!this.#count) return;
    this.#cursor = Math.max(0, Math.min(index, this.#count - 1));
    const item = this.#reach(this.#cursor);
    item.scrollIntoView({ block: "nearest" });
    this.element.setAttribute("aria-activedescendant", item.id);
    this.#point(this.#cursor);
  }

  /** The item straight below (`step` 1) or above (-1) the cursor. */
  #onNextLine(step) {
    const place = (index) => this.#reach(index).getBoundingClientRect();
    const inside = (index) => index >= 0 && index < this.#count;
    const sameLine = (one, other) => Math.abs(place(one).bottom - place(other).bottom) < 10;
    const distance = (index) => Math.abs(place(index).left - place(this.#cursor).left);
    let index = this.#cursor;
    while (inside(index + step) && sameLine(index, this.#cursor)) index += step;
    while (inside(index + step) && sameLine(index, index + step) && distance(index + step) < distance(index)) {
      index += step;
    }
    return index;
  }

  #press(event) {
    if (!this.#count || event.altKey || event.ctrlKey || event.metaKey) return;
    this.#cursor = Math.min(this.#cursor, this.#count - 1);
    const action = {
      ArrowLeft: () => this.#moveTo(this.#cursor - 1),
      ArrowRight: () => this.#moveTo(this.#cursor + 1),
      ArrowUp: () => this.#moveTo(this.#onNextLine(-1)),
      ArrowDown: () => this.#moveTo(this.#onNextLine(1)),
      Home: () => this.#moveTo(0),
      End: () => this.#moveTo(this.#count - 1),
      Enter: () => this.#choose(this.#cursor),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
