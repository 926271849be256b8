// The one tooltip of the page.

import { $ } from "./dom.js";

const MARGIN = 8;
const tip = $("#tip");

export function showTip(anchor, ...content) {
  tip.replaceChildren(...content);
  tip.hidden = false;
  tip.style.left = 0; // so that its width does not depend on where it last stood
  const [at, own] = [anchor.getBoundingClientRect(), tip.getBoundingClientRect()];
  const above = at.top - own.height - MARGIN;
  const rightmost = document.documentElement.clientWidth - own.width - MARGIN;
  tip.style.top = `${above > 0 ? above : at.bottom + MARGIN}px`;
  tip.style.left = `${Math.max(MARGIN, Math.min(at.left + (at.width - own.width) / 2, rightmost))}px`;
}

export function hideTip() {
  tip.hidden = true;
}

for (const event of ["wheel", "touchmove"]) addEventListener(event, hideTip, { passive: true });
