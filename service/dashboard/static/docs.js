// Swagger UI, behind the dashboard's sign-in and beneath its Stop.

import { send } from "./client/api.js";
import { keepConnected } from "./client/live.js";
import { readToken, session } from "./client/token.js";
import { StopButton } from "./rig/stop.js";
import { Frame, useLive } from "./shell/frame.js";
import { Failure } from "./ui/parts.js";
import { html, render, useEffect, useState } from "./ui/view.js";

function Swagger() {
  const [error, setError] = useState(null);
  async function show() {
    const docs = SwaggerUIBundle({
      spec: await (await send("openapi.json")).json(),
      dom_id: "#swagger",
      validatorUrl: null,
      defaultModelsExpandDepth: 0,
      onComplete: () => readToken() && docs.preauthorizeApiKey("HTTPBearer", readToken()),
    });
  }
  useEffect(() => void show().then(() => setError(null), setError), [session.use()]);
  return html`<${Failure} error=${error} />
    <div id="swagger" />`;
}

function Docs() {
  useLive();
  const masthead = html`<header class="top-bar">
    <a class="brand" href="./"><img src="static/icon.svg" alt="" /><span>Boltwatch</span></a>
    <nav aria-label="Main">
      <a href="./">Dashboard</a><a href="docs" aria-current="page">API</a>
    </nav>
    <${StopButton} />
  </header>`;
  return html`<${Frame} masthead=${masthead}><${Swagger} /><//>`;
}

keepConnected();
render(html`<${Docs} />`, document.body);
