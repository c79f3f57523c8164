import { App } from "./app.js";
import { draw, h } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { connect, isLaunchLink } from "./launch.js";
import { sleep } from "./live.js";
import { welcome } from "./views/welcome.js";

function explain(title, ...text) {
  draw(document.querySelector("main"), h("div.locked", h("h1", title), h("p", text)));
}

// A link pasted into an open tab changes only the fragment, which loads nothing.
addEventListener("popstate", () => isLaunchLink() && location.reload());

try {
  let launch = await connect();
  while (launch?.isMissing) {
    draw(document.querySelector("main"), h("div.narrow", welcome(launch)));
    await sleep(1000);
    launch = await connect();
  }
  if (launch) {
    const app = new App(launch);
    await app.start();
    listenForKeys(app);
  } else {
    explain(
      "This memory is locked",
      "Open the link that ",
      h("code", "mms ui"),
      " printed in your terminal. Each launch makes a new one.",
    );
  }
} catch (error) {
  explain("The page could not start", error.message);
}
