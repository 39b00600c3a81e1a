// What the manual's examples take for granted: the reader's own values, and packages that Keelson does not install.

declare const token: string;
declare const secret: string;
declare const chatId: string;
declare const csv: string;
declare const rawBody: string;
declare const request: { headers: Record<string, string> };
declare const myFetch: typeof fetch;
declare const bank: { pay(user: string, invoice: object, options: object): Promise<{ id: string }> };
declare function book(day: string, reason: string, idempotencyKey: string): Promise<string>;
declare function search(): Promise<string>;
declare function show(content: unknown): void;

declare const clerk: import('keelson').Agent;
declare const context: import('keelson').ToolContext;
declare const runner: import('keelson').Runner;
declare const workerRunner: import('keelson').Runner;

declare module '@ai-sdk/amazon-bedrock' {
  import type { LanguageModelV4 } from '@ai-sdk/provider';
  export function createAmazonBedrock(options: { region: string }): (modelId: string) => LanguageModelV4;
}

declare module '@ai-sdk/react' {
  import type { AbstractChat, ChatInit, UIMessage } from 'ai';
  export function useChat(options: ChatInit<UIMessage> & { resume?: boolean }): AbstractChat<UIMessage>;
}
