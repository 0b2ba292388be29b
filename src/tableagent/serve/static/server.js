// Talking to the server. Secrets travel in headers, never cookies, which other ports could read.

export const randomName = (bytes) =>
  Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");

const visitorKey = (localStorage.visitorKey ??= randomName(24));
let signingIn;

export async function call(path, { json, ...options } = {}) {
  const headers = { "X-Visitor-Key": visitorKey };
  if (localStorage.token) headers.Authorization = `Bearer ${localStorage.token}`;
  if (json) headers["Content-Type"] = "application/json";
  const body = json ? JSON.stringify(json) : options.body;
  const response = await fetch(path, { ...options, headers, body }).catch((error) => {
    throw error instanceof TypeError ? new Error("The server can't be reached.") : error;
  });
  if (response.ok) return response;
  if (response.status === 401) {
    await (signingIn ??= signIn().finally(() => (signingIn = null)));
    return call(path, { json, ...options });
  }
  const refusal = await response.json().catch(() => null);
  const message = refusal?.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** HTML that the server has rendered, with all that users and models wrote escaped. */
export async function view(path) {
  return fragment(await (await call(`view/${path}`)).text());
}

export function fragment(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}

export async function* events(path, json, signal) {
  const response = await call(path, { method: "POST", json: { ...json, stream: true }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const frames = (rest + part.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames.filter((each) => each.startsWith("data: "))) {
      const event = JSON.parse(frame.slice("data: ".length));
      if (event.type === "error") throw new Error(event.error.message);
      yield event;
    }
  }
}

export function download(blob, name) {
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function signIn() {
  const dialog = document.querySelector("#sign-in");
  dialog.querySelector("p").textContent = localStorage.token
    ? "That token was refused."
    : "Whoever runs it set the token as TABLEAGENT_TOKEN.";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const input = dialog.querySelector("input");
      localStorage.token = input.validity.valid ? input.value.trim() : "";
      input.value = "";
      resolve();
    };
  });
}
