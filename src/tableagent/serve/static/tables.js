// The side panel: adding files, and seeing and settling how they were read.

import { $, announce, clearProblem, reporting } from "./notices.js";
import { call, view } from "./server.js";

export const fingerprint = () => $("[data-fingerprint]")?.dataset.fingerprint;

export async function showTables() {
  const open = [...document.querySelectorAll("#tables details[open]")].map((each) => each.id);
  const focused = document.activeElement.id;
  $("#tables").replaceChildren(await view("tables"));
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  document.getElementById(focused)?.focus();
  const names = [...document.querySelectorAll("[data-table]")].map((each) => each.dataset.table);
  $("#table-names").textContent = names.length ? `Ready: ${names.join(", ")}` : "";
}

async function change(what, path, options) {
  clearProblem();
  announce(what);
  document.body.dataset.reading = what;
  try {
    await call(path, options);
  } finally {
    await showTables().finally(() => delete document.body.dataset.reading);
  }
  announce($("#table-names").textContent);
}

const filePath = (name) => `api/files/${encodeURIComponent(name)}`;

async function upload(files) {
  const problems = [];
  for (const file of files) {
    await change(`Reading ${file.name}…`, filePath(file.name), { method: "PUT", body: file }).catch(
      (error) => problems.push(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`),
    );
  }
  $("#composer textarea").focus();
  if (problems.length) throw new Error(problems.join("\n"));
}

function readAgain({ target }) {
  const reading = JSON.parse($("[data-options]").dataset.options);
  const value = target.type === "number" && target.value ? Number(target.value) : target.value;
  // These two may change which columns there are.
  if (["header_row", "sheet"].includes(target.name)) delete reading.types;
  if (target.dataset.column) reading.types = { ...reading.types, [target.dataset.column]: value };
  else reading[target.name] = value === "" ? null : value;
  return change("Reading again…", "api/reading", { method: "PUT", json: reading });
}

for (const button of document.querySelectorAll("[data-choose-files]")) {
  button.onclick = () => $("#files").click();
}
$("#files").onchange = reporting(({ target }) => {
  const files = [...target.files];
  target.value = "";
  return upload(files);
});
$("#tables").onchange = reporting(readAgain);
$("#tables").onclick = reporting(({ target }) => {
  const name = target.dataset.remove;
  return name && change(`Removing ${name}…`, filePath(name), { method: "DELETE" });
});
$("#show-data").onclick = ({ target }) => {
  target.ariaExpanded = document.body.classList.toggle("showing-data");
};

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = reporting((event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  return upload([...event.dataTransfer.files]);
});
