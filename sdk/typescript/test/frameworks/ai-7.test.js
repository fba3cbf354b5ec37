process.env.AI_VERSION = "7";
await import("./durable-chat-cases.js");
