// Builds elements. Text only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * @template {Element} T
 * @param {T} made
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  for (const child of children) made.append(child);
  return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, children = []) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, children = []) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} text
 * @param {() => void} action
 */
export function button(text, action, label = text) {
  const made = html("button", { type: "button", "aria-label": label }, [text]);
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Node[]} tools
 * @param {Node[]} content
 */
export function panel(id, title, tools, content) {
  const bar = html("div", { class: "bar" }, [html("h2", {}, [title]), ...tools]);
  return html("section", { id, "aria-label": title }, [bar, ...content]);
}

/**
 * @param {Answers} answers
 * @param {(sentence: string) => (Node | string)[]} render
 */
export function answerList(answers, render = (it) => [it]) {
  const entries = answers.map(([topic, sentences]) =>
    html("div", { "data-topic": topic }, [
      html("dt", {}, [topic]),
      ...sentences.map((it) => html("dd", {}, render(it))),
    ]),
  );
  return html("dl", { class: "answers" }, entries);
}

/**
 * @param {string[]} titles
 * @param {number} texts How many columns come before the numbers.
 * @param {(Node | string)[][]} rows
 * @param {(index: number) => Attributes} attributes those of each row
 */
export function plainTable(titles, texts, rows, attributes = () => ({})) {
  /** @param {number} column */
  const look = (column) => ({ class: column < texts ? "" : "number" });
  const heads = titles.map((it, column) => html("th", { scope: "col", ...look(column) }, [it]));
  const lines = rows.map((cells, index) =>
    html(
      "tr",
      attributes(index),
      cells.map((it, column) => html("td", look(column), [it])),
    ),
  );
  const parts = [html("thead", {}, [html("tr", {}, heads)]), html("tbody", {}, lines)];
  return html("div", { class: "wide" }, [html("table", {}, parts)]);
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
export function menu(label, options, chosen, choose) {
  const made = html(
    "select",
    { "aria-label": label },
    options.map((it) => html("option", {}, [it])),
  );
  made.selectedIndex = chosen;
  made.addEventListener("change", () => choose(made.selectedIndex));
  return made;
}

/**
 * Calls `draw` at most once a frame, whenever another part of `pane` comes into view.
 * @param {HTMLElement} pane
 * @param {() => void} draw
 */
export function onViewChange(pane, draw) {
  let frame = 0;
  const request = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  };
  pane.addEventListener("scroll", request);
  new ResizeObserver(request).observe(pane);
}

/**
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions
 */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!(event.key in actions) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}
