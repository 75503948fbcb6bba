// Asking the service.

export const session = { token: "", rights: [] };
export const may = (right) => session.rights.includes(right);

// `status` is 0 if there was no answer. `result` has the answer's other fields.
export class Failure extends Error {
  constructor(message, status = 0, result = {}) {
    super(message);
    Object.assign(this, { status, result });
  }

  get leavesInDoubt() {
    return !this.status || this.status >= 500;
  }
}

// A template tag for a path under /v1, which encodes each value.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

// Resolves to the answer's JSON, or to a Blob. The body is a FormData, or anything else to send as JSON.
export async function ask(method, route, body = undefined) {
  if (!session.token) throw new Failure("Enter your token at the top of the page.", 401);
  const wrongToken = new Failure("This token is wrong, or has been revoked.", 401);
  if (/[^ -~]/.test(session.token)) throw wrongToken;
  const json = body && !(body instanceof FormData);
  const headers = { Authorization: `Bearer ${session.token}`, ...(json && { "Content-Type": "application/json" }) };
  let response, content;
  try {
    response = await fetch(`v1/${route}`, { method, headers, body: json ? JSON.stringify(body) : body });
    content = await (response.headers.get("Content-Type")?.includes("json") ? response.json() : response.blob());
  } catch {
    throw new Failure("The server does not answer. It may have stopped, or the network may be down.");
  }
  if (response.status === 401) throw wrongToken;
  if (!response.ok) throw new Failure(content.detail ?? `The server answers ${response.status}.`, response.status, content);
  return content;
}

// What to call a change that has failed. Without an answer, it may have been made all the same.
export const outcomeOf = (failure) => (failure.leavesInDoubt ? "Not known whether it was done" : "Not done");
