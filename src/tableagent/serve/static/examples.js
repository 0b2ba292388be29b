// Saved examples live in this browser and go with its questions, so they reach nobody else's.

import { $ } from "./notices.js";
import { call, download } from "./server.js";

const MOST = 200;

export const examples = () => JSON.parse(localStorage.examples ?? "[]");

export async function saveExample(answer) {
  const example = await (await call(`api/answers/${answer}/example`)).json();
  const others = without(example);
  if (others.length >= MOST) throw new Error(`You have ${MOST} examples; remove one first.`);
  keep([...others, example]);
}

const without = ({ question, task }) =>
  examples().filter((each) => each.question !== question || each.task !== task);

function keep(kept) {
  localStorage.examples = JSON.stringify(kept);
  show();
}

function show() {
  const items = examples().map((example) => {
    const item = $("#example").content.cloneNode(true);
    Object.assign($("span", item), { textContent: example.question, title: example.program });
    $("button", item).onclick = () => keep(without(example));
    return item;
  });
  $("#examples ul").replaceChildren(...items);
  $("#examples").hidden = !items.length;
}

$("#download-examples").onclick = () =>
  download(examples().map((each) => `${JSON.stringify(each)}\n`).join(""), "examples.jsonl");
show();
