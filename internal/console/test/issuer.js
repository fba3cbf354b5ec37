import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

export const CLIENT_ID = "console";
export const RESOURCE = "urn:sessiond";

export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

// The provider's own login page loads a font from the internet.
const LOGIN = `<!doctype html><title>Issuer</title><form method="post">
  <input name="account" aria-label="Account"><button>Log in</button><button name="deny" value="yes">Deny</button></form>`;

// A real issuer, whose token endpoint is on another origin. It answers once it has been told the console's addresses.
// `accounts` maps a name to its token's claims, its token's lifetime in seconds, and whether it gets a refresh token.
export async function startIssuer(accounts) {
  let provider;
  const front = await listen((request, response) =>
    request.url.startsWith("/login/") ? logIn(request, response) : provider.callback()(request, response),
  );
  const back = await listen((request, response) => provider.callback()(request, response));

  async function logIn(request, response) {
    if (request.method === "GET") return response.setHeader("Content-Type", "text/html").end(LOGIN);
    const form = new URLSearchParams(await text(request));
    if (form.has("deny"))
      return provider.interactionFinished(request, response, {
        error: "access_denied",
        error_description: "<b>not today</b>",
      });
    const accountId = form.get("account");
    const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
    grant.addOIDCScope("openid");
    grant.addResourceScope(RESOURCE, "api");
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  const issuer = {
    url: front.url,
    // The type of each token request that has succeeded.
    grants: [],
    close: () => (front.close(), back.close()),
    register(redirectUris) {
      provider = new Provider(front.url, {
        clients: [
          {
            client_id: CLIENT_ID,
            token_endpoint_auth_method: "none",
            redirect_uris: redirectUris,
            grant_types: ["authorization_code", "refresh_token"],
          },
        ],
        jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
        pkce: { required: () => true },
        clientBasedCORS: (_, origin) => redirectUris.some((uri) => new URL(uri).origin === origin),
        interactions: { url: (_, { uid }) => `/login/${uid}` },
        findAccount: (_, accountId) => accounts[accountId] && { accountId, claims: () => ({ sub: accountId }) },
        extraTokenClaims: (_, { accountId }) => accounts[accountId].claims,
        issueRefreshToken: (_, __, { accountId }) => Boolean(accounts[accountId].refresh),
        ttl: {
          AccessToken: (_, { accountId }) => accounts[accountId].lifetime ?? 600,
          IdToken: 600,
          RefreshToken: 600,
          Grant: 600,
          Session: 600,
          Interaction: 600,
        },
        features: {
          devInteractions: { enabled: false },
          resourceIndicators: {
            getResourceServerInfo: () => ({ scope: "api", audience: "sessiond", accessTokenFormat: "jwt" }),
          },
        },
      });
      provider.use(async (context, next) => {
        await next();
        if (context.oidc?.route === "discovery") context.body.token_endpoint = `${back.url}/token`;
      });
      provider.on("grant.success", (context) => issuer.grants.push(context.oidc.params.grant_type));
    },
  };
  return issuer;
}
