// Completes the query as one types, as an ARIA combobox. The page also works without this script.
const input = document.querySelector("input[name=q]");
const list = document.querySelector("#completions");
let typed = input.value;
let chosen = -1;
let request = new AbortController();

function show(queries) {
  list.replaceChildren(...queries.map((query, number) => {
    const option = document.createElement("li");
    Object.assign(option, { id: `completion-${number}`, textContent: query, dir: "auto" });
    option.setAttribute("role", "option");
    return option;
  }));
  list.hidden = queries.length === 0;
  input.setAttribute("aria-expanded", !list.hidden);
  choose(-1);
}

function close() {
  request.abort();
  show([]);
}

// The number -1 stands for what was typed.
function choose(number) {
  chosen = number;
  [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === chosen));
  input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
}

async function complete() {
  request.abort();
  request = new AbortController();
  typed = input.value;
  const url = `${input.dataset.completions}?${new URLSearchParams(new FormData(input.form))}`;
  try {
    const response = await fetch(url, { signal: request.signal });
    show((await response.json()).completions ?? []);
  } catch (error) {
    if (error.name !== "AbortError") show([]);
  }
}

// While an input method composes a word, the keys are its own.
input.addEventListener("input", (event) => (event.isComposing ? close() : complete()));
input.addEventListener("compositionend", complete);
input.addEventListener("blur", close);
input.addEventListener("keydown", (event) => {
  if (event.isComposing || list.hidden) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    const stops = list.children.length + 1;
    choose(((chosen + 1 + step + stops) % stops) - 1);
  } else if (event.key === "Escape") {
    close();
  } else {
    return;
  }
  input.value = list.children[chosen]?.textContent ?? typed;
  event.preventDefault();
});

// A press on the list must not take the focus, which would close the list before the click.
list.addEventListener("mousedown", (event) => event.preventDefault());
list.addEventListener("click", (event) => {
  input.value = event.target.closest("li")?.textContent ?? input.value;
  input.form.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== input && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    input.focus();
    input.select();
  }
});
