// Requests to the server that sent this page.

const token = new URLSearchParams(location.search).get("token");
const GONE = "The server does not answer. Start cloudletbench ui again, and open the address that it prints.";

/** With a body it is a POST, of JSON or a file. It throws an Error whose message is fit to show. */
export async function api(route, body, signal) {
  const offline = document.getElementById("offline");
  let reply;
  try {
    reply = await fetch(`/api/${route}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body instanceof Blob ? body : body && JSON.stringify(body),
      signal,
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new Error((offline.textContent = GONE));
  }
  offline.textContent = "";
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** The schemas and the scenarios. They stay the same while the server runs. */
export const opening = await api("opening");
