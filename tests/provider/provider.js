// An OpenID Connect provider on loopback. Whoever signs in types their own claims, as JSON.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

const accounts = new Map();
const heard = [];
const HOUR = 3600;

const provider = new Provider(issuer, {
  clients: [{ client_id: "daglens", client_secret: "client-s3cret", redirect_uris: ["http://127.0.0.1/sign-in/callback"] }],
  claims: { email: ["email", "email_verified"], profile: ["name", "groups"] },
  findAccount: (_, accountId) => ({ accountId, claims: () => accounts.get(accountId) }),
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  ttl: { AccessToken: HOUR, Grant: HOUR, IdToken: HOUR, Interaction: HOUR, Session: HOUR },
  renderError: (context, error) => (context.body = error),
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: oidc.client.clientId, accountId: oidc.session.accountId });
    grant.addOIDCScope("openid email profile");
    await grant.save();
    return grant;
  },
});
// The tests' servers have a new port each time.
provider.Client.prototype.redirectUriAllowed = (uri) => uri.endsWith("/sign-in/callback");

async function interact(request, response) {
  if (request.method === "GET") {
    return response.setHeader("Content-Type", "text/html").end(`<form method="post"><input name="claims"><button>Continue</button></form>`);
  }
  const claims = JSON.parse(new URLSearchParams(await text(request)).get("claims"));
  if (claims) accounts.set(claims.sub, claims);
  await provider.interactionFinished(request, response, claims ? { login: { accountId: claims.sub } } : { error: "access_denied" });
}

const answer = provider.callback();
server.on("request", (request, response) => {
  if (request.url === "/heard") return response.end(JSON.stringify(heard));
  heard.push([request.url, request.headers]);
  return (request.url.startsWith("/interaction/") ? interact : answer)(request, response);
});
console.log(issuer);
