// Building elements. A string child always becomes a text node, so no label or file name is ever read as markup.

/** `h("a.card.wide", { href }, ...children)`. Names with a dash are attributes, and the others properties. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replaces the children. Lists are flattened, and what a failed `condition && child` leaves is dropped. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}
