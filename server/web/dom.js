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
  element.append(...flat(children));
  return element;
}

/** Replaces the children. Those that stay are not disturbed, and the focus stays in this part of the page. */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = element.contains(focused);
  const unique = hadFocus && lookalikes(element, focused).length === 1;
  const wanted = new Set(flat(children).map((child) => (child instanceof Node ? child : new Text(child))));
  for (const node of [...element.childNodes]) if (!wanted.has(node)) node.remove();
  let next = element.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
  if (hadFocus && focused !== document.activeElement) {
    const [successor] = focused.isConnected ? [focused] : unique ? lookalikes(element, focused) : [];
    (successor ?? element.closest("[tabindex]"))?.focus({ preventScroll: true });
  }
  return element;
}

/** Turns items into elements, and keeps the element of each item that has not changed since the call before. */
export function keyed(render) {
  let made = new Map();
  return (items) => {
    const entry = (item, key) => [key, made.get(key) ?? render(item)];
    made = new Map(items.map((item) => entry(item, JSON.stringify(item))));
    return [...made.values()];
  };
}

/** Lists are flattened, and what a failed `condition && child` leaves is dropped. */
const flat = (children) => children.flat(Infinity).filter(Boolean);

function lookalikes(parent, control) {
  const name = (each) => each.getAttribute("aria-label") ?? each.textContent;
  return [...parent.querySelectorAll(control.localName)].filter((each) => name(each) === name(control));
}
