// Strings only ever become text nodes. The server's policy makes the browser refuse `innerHTML`.

export const $ = (id) => document.getElementById(id);

/** `element("p.hint", "text", child)`. Children that are false or null are left out. */
export function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
  return parent;
}

export function button(kind, onClick, ...children) {
  return Object.assign(element(kind, ...children), { type: "button", onclick: onClick });
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
