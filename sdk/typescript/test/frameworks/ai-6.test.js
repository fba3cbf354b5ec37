process.env.AI_VERSION = "6";
await import("./durable-chat-cases.js");
