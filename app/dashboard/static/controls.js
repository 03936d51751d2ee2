// Links and boxes that change the address. Each can be worked from the keyboard.

import { h } from "./elements.js";
import { here, linkWith } from "./place.js";

/** One that leads nowhere can still hold the focus, which paging to the end would drop. */
export function link(text, href, more) {
  const idle = !href && { role: "link", "aria-disabled": "true" };
  return h("a", { href, tabindex: "0", ...idle, ...more }, text);
}

/** Each link is its text and its address, or a false value where it leads nowhere. */
export function pager(text, ...links) {
  const buttons = links.map(([label, href]) => link(label, href, { class: "button" }));
  const paged = links.some(([, href]) => href);
  return h("div", { class: "pager" }, h("span", { class: "hint" }, text), paged && buttons);
}

/** For a list that can only be read forwards. `field` of the address holds its cursor. */
export function cursorPager(text, field, next) {
  const first = here().query[field] && linkWith({ [field]: null });
  return pager(text, ["First", first], ["Next", next && linkWith({ [field]: next })]);
}

/** Each choice is its text, the changes to the address, and whether it is the current one. */
export function choices(label, options) {
  const links = options.map(([text, changes, current]) =>
    link(text, linkWith(changes), { "aria-current": current }),
  );
  return h("nav", { class: "segments", "aria-label": label }, links);
}

/** Its text is `field` of the address, and typing also makes the `more` changes. */
export function searchBox(label, field, more) {
  let typing = false; // a whole word is one step for the Back button
  const element = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    maxlength: 128,
    input() {
      location[typing ? "replace" : "assign"](linkWith({ ...more, [field]: element.value }));
      typing = true;
    },
    change: () => (typing = false),
  });
  function follow() {
    const text = here().query[field] ?? "";
    if (element.value !== text) [element.value, typing] = [text, false];
  }
  return { element, follow };
}
