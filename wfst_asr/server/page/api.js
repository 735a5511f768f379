// The server, through the same protocols as any other client.

let token = new URLSearchParams(location.search).get("token") ?? "";
if (token) history.replaceState(null, "", location.pathname);

export function setToken(value) {
  token = value;
}

function address(path) {
  const url = new URL(path, document.baseURI);
  url.hash = "";
  url.search = token ? new URLSearchParams({ token }) : "";
  return url;
}

// A refusal is thrown, with its `status` and any `line`.
export async function request(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(address(path), options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const { error, line } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { line, status: response.status });
}

// One recording over the WebSocket. `done` settles when the server has said everything.
export class Call {
  constructor(config, onReply) {
    const url = address("./");
    url.protocol = url.protocol.replace("http", "ws");
    this.socket = new WebSocket(url);
    this.waiting = [JSON.stringify({ config })];
    this.socket.onopen = () => this.waiting.splice(0).forEach((each) => this.socket.send(each));
    this.done = new Promise((resolve, reject) => {
      let fault;
      this.socket.onmessage = ({ data }) => {
        const reply = JSON.parse(data);
        fault = reply.error;
        onReply(reply);
      };
      this.socket.onclose = ({ code, reason }) =>
        code === 1000 ? resolve() : reject(new Error(fault || reason || "The connection was lost."));
    });
  }

  send(message) {
    if (this.socket.readyState === WebSocket.CONNECTING) this.waiting.push(message);
    else if (this.socket.readyState === WebSocket.OPEN) this.socket.send(message);
  }

  feed(samples) {
    this.send(Int16Array.from(samples, (x) => Math.round(32767 * Math.max(-1, Math.min(1, x)))));
  }

  configure(config) {
    this.send(JSON.stringify({ config }));
  }

  finish() {
    this.send('{"eof" : 1}');
  }
}
