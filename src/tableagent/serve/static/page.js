// The conversation: asking, watching the graph, and working with an answer.

import { examples, saveExample } from "./examples.js";
import { $, announce, clearProblem, reporting } from "./notices.js";
import { call, download, events, fragment, randomName, view } from "./server.js";
import { fingerprint, showTables } from "./tables.js";

const REQUESTS = {
  ask: (question) => ["ask", { question }],
  explain: (question) => ["ask", { question, sentence: true }],
  verify: (statement) => ["verify", { statement }],
  run: (program) => ["run", { program }],
};
const composer = $("#composer");
const conversation = () => location.hash.slice(1);
let work;

/** Resolves to whether an answer came. */
async function send(said, endpoint, request) {
  const turn = $("#pending").content.firstElementChild.cloneNode(true);
  $(".said", turn).textContent = said;
  $("#turns").append(turn);
  turn.scrollIntoView();
  clearProblem();
  setWork(new AbortController());
  try {
    const answer = await follow(turn, endpoint, request);
    const card = (await view(`answers/${answer.id}`)).firstElementChild;
    turn.replaceWith(card);
    showPathOf(card);
    card.scrollIntoView();
    announce(`${answer.status}: ${answer.text.slice(0, 300)}`);
    return true;
  } catch (error) {
    const message = error.name === "AbortError" ? "Stopped." : error.message;
    Object.assign($(".working", turn), { className: "failure", textContent: message });
    announce(message);
    turn.ariaBusy = false;
    for (const node of document.querySelectorAll(".ta-running")) node.classList.remove("ta-running");
    if (error.status === 409) await showTables();
    return false;
  } finally {
    setWork(null);
  }
}

async function follow(turn, endpoint, request) {
  const about = {
    conversation: conversation(),
    tables: fingerprint(),
    strategy: $("#strategy")?.value,
    examples: examples(),
    draw: true,
  };
  const running = new Map();
  for await (const event of events(`api/${endpoint}`, { ...about, ...request }, work.signal)) {
    if (event.type === "answer") return event;
    const progress = event.type === "progress" ? `: ${event.what}, ${event.done} of ${event.total}` : "";
    if (event.type === "step") running.delete(event.node);
    else running.set(event.node, event.node + progress);
    if (running.size) $(".working", turn).textContent = [...running.values()].join(" · ");
    if (event.graph) showLive(turn, event.graph);
  }
  throw new Error("The connection was lost before the answer came.");
}

function showLive(turn, graph) {
  const first = !$(".ta-graph", turn);
  for (const place of [$("#path .live"), $(".live", turn)]) place?.replaceChildren(fragment(graph));
  if (first) turn.scrollIntoView();
}

function setWork(controller) {
  work = controller;
  $("#send").hidden = Boolean(work);
  $("#stop").hidden = !work;
}

function showPathOf(turn) {
  const graph = turn && $(".ta-path .ta-graph", turn);
  if (graph) $("#path .live")?.replaceChildren(graph.cloneNode(true));
}

function toggleEditor(turn) {
  const [editor, opener] = [$(".editor", turn), $("[aria-expanded]", turn)];
  editor.hidden = !editor.hidden;
  opener.ariaExpanded = !editor.hidden;
  (editor.hidden ? opener : editor.program).focus();
  editor.scrollIntoView({ block: "nearest" });
}

async function revise(event) {
  event.preventDefault();
  const [editor, turn] = [event.target, event.target.closest(".turn")];
  if (work) throw new Error("Wait for the question at work, or stop it.");
  const judgements = [...editor.querySelectorAll("[data-judgement]")]
    .filter((field) => field.value !== field.dataset.was)
    .map((field) => ({ ...JSON.parse(field.dataset.judgement), value: field.value || null }));
  const request = { program: editor.program.value, revises: turn.dataset.answer, judgements };
  if (!(await send(turn.dataset.question, "run", request))) return;
  editor.reset();
  toggleEditor(turn);
  composer.text.focus();
  $("#turns").lastElementChild.scrollIntoView();
}

async function act({ target }) {
  const turn = target.closest("[data-answer]");
  if (!turn) return;
  const { action, download: file } = target.dataset;
  if (!work) showPathOf(turn);
  if (action === "edit") toggleEditor(turn);
  if (action === "example") {
    await saveExample(turn.dataset.answer);
    announce((target.textContent = "Saved as example"));
  }
  if (file) download(await (await call(`api/answers/${turn.dataset.answer}/${file}`)).blob(), file);
}

async function showStrategy(name) {
  $("#path").replaceChildren(await view(`strategy?${new URLSearchParams(name && { name })}`));
  if (name) $("#strategy").focus();
}

async function openConversation() {
  work?.abort();
  clearProblem();
  if (!/^\w{1,64}$/.test(conversation())) history.replaceState(null, "", `#${randomName(6)}`);
  $("#turns").replaceChildren(await view(`conversations/${conversation()}`));
  await showStrategy($("#strategy")?.value);
  showPathOf($("#turns").lastElementChild);
  $("#turns").lastElementChild?.scrollIntoView();
  composer.text.focus();
}

composer.onsubmit = reporting(async (event) => {
  event.preventDefault();
  const text = composer.text.value.trim();
  if (work || !text) return;
  if (document.body.dataset.reading) throw new Error("Wait until the file has been read.");
  composer.text.value = "";
  composer.text.focus();
  if (!(await send(text, ...REQUESTS[composer.mode.value](text)))) composer.text.value ||= text;
});
composer.onchange = ({ target }) => {
  if (target.dataset.hint) composer.text.placeholder = target.dataset.hint;
};
document.onkeydown = (event) => {
  const { key, target } = event;
  const sends = target === composer.text ? !event.shiftKey : event.ctrlKey || event.metaKey;
  if (key === "Enter" && sends && target.form && !event.isComposing) {
    event.preventDefault();
    target.form.requestSubmit();
  }
  if (key === "Escape" && target === composer.text && !event.isComposing) work?.abort();
};
$("#stop").onclick = () => work?.abort();
$("#turns").onclick = reporting(act);
$("#turns").onsubmit = reporting(revise);
$("#path").onchange = reporting(({ target }) => showStrategy(target.value));
$("#new-chat").onclick = () => (location.hash = randomName(6));
window.onhashchange = reporting(openConversation);
reporting(() => Promise.all([showTables(), openConversation()]))();
