// The page's parts. Strings only ever become text nodes, so no id can become markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** Changes elements in place, so that a refresh doesn't take away focus or a selection. */
export function fill(parent, ...children) {
  const wanted = h("div", {}, ...children);
  update(parent, wanted);
}

function update(old, wanted, withAttributes) {
  if (withAttributes) {
    for (const name of old.getAttributeNames()) {
      if (!wanted.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) old.setAttribute(name, value);
  }
  const nodes = [...wanted.childNodes];
  for (const [index, node] of nodes.entries()) {
    const existing = old.childNodes[index];
    if (!existing) old.append(node);
    else if (existing.tagName && existing.tagName === node.tagName) update(existing, node, true);
    else if (!existing.isEqualNode(node)) existing.replaceWith(node);
  }
  while (old.childNodes.length > nodes.length) old.lastChild.remove();
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

export function card(title, explanation, ...content) {
  return h("section", { class: "card" }, h("h2", {}, title), hint(explanation), content);
}

/** `details` is a line, or several. */
export function tile(label, value, details, style) {
  return h(
    "div",
    { class: `tile ${style || ""}` },
    h("dt", {}, label),
    h("dd", {}, value),
    present([details]).map((detail) => h("dd", { class: "hint" }, detail)),
  );
}

export const notice = (...text) => h("p", { class: "notice" }, text);
export const grid = (...cards) => h("div", { class: "grid" }, cards);
export const empty = (...text) => h("p", { class: "empty" }, text);
export const hint = (...text) => h("p", { class: "hint" }, text);
export const badge = (text, style = "bad") => h("span", { class: `badge ${style}` }, text);

/**
 * Each column is its heading, what it shows of a row, and its CSS class; or false. A row's `note`,
 * if it has one, runs under all of it.
 */
export function table(wanted, rows, note) {
  const columns = wanted.filter(Boolean);
  const head = columns.map(([name, , style]) => h("th", { class: style, scope: "col" }, name));
  const cells = (row) => columns.map(([, show, style]) => h("td", { class: style }, show(row)));
  const under = (text) =>
    text && h("tr", { class: "note" }, h("td", { class: "hint", colspan: columns.length }, text));
  const body = rows.map((row) => [h("tr", {}, cells(row)), under(note?.(row))]);
  const parts = [h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)];
  return h("div", { class: "scroll" }, h("table", {}, parts));
}

/** A chart's explanation. A finger can't zoom: it scrolls the page. */
export const zoomable = (text) => [text, h("span", { class: "pointer" }, " Drag to zoom.")];

export function heading(kind, id, ...controls) {
  const trail = hint(h("a", { href: "#/" }, "Overview"), ` / ${kind}`);
  return h("div", { class: "heading" }, h("div", {}, trail, h("h1", {}, id)), controls);
}
