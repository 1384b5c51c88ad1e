// Building elements. A string always becomes a text node, so users' text is never parsed.

const SVG_SPACE = document.getElementById("logo").namespaceURI;

/** Make an element from "tag.class.class", optional attributes, and children. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return furnish(document.createElement(tag), classes, rest);
}

export function svg(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return furnish(document.createElementNS(SVG_SPACE, tag), classes, rest);
}

/** Replace an element's children. Lists are flattened, and null and false are dropped. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

function furnish(element, classes, rest) {
  const given = rest[0] != null && Object.getPrototypeOf(rest[0]) === Object.prototype;
  for (const [name, value] of Object.entries(given ? rest.shift() : {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes.filter(Boolean));
  return fill(element, rest);
}

/** Show users' text in its own direction, without disturbing what is around it. */
export function said(spec, ...children) {
  return h(`${spec}.said`, { dir: "auto" }, ...children);
}
