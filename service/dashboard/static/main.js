import { keepConnected } from "./client/live.js";
import { takeTokenFromAddress } from "./client/token.js";
import { App } from "./shell/app.js";
import { followAddress } from "./shell/route.js";
import { html, render } from "./ui/view.js";

addEventListener("hashchange", () => {
  takeTokenFromAddress();
  followAddress();
});
takeTokenFromAddress();
followAddress();
keepConnected();
render(html`<${App} />`, document.body);
