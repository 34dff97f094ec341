// What the client hands to its caller, and how the caller's values become JSON.

export type Role = "system" | "user" | "assistant";

/** One event of an episode. It is plain JSON, to be stored and given back as it is. */
export type HistoryEvent = Readonly<Record<string, unknown>>;

/** Why a call does not go ahead on its own. */
export interface Block {
  readonly verdict: "ask" | "deny";
  readonly rule: string;
  readonly reason: string;
  /** The words for the model. */
  readonly message: string;
}

/** What the checkers say. With `sendBack`, give the agent the complaints and let it go on. */
export interface Stopped {
  readonly sendBack: boolean;
  readonly complaints: string[];
  /** What only a person can act on, such as a checker that could not read a file. */
  readonly forUser: string[];
}

/** Sprag gave no answer. A call that was being judged must not run. */
export class SpragError extends Error {
  override name = "SpragError";
}

/** The request or its answer was lost on the way, so the same request may succeed later. */
export class Unreachable extends SpragError {}

/** A guarded function was not run. Its message is meant for the model. */
export class Denied extends Error {
  override name = "Denied";

  constructor(readonly block: Block) {
    super(block.message);
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

export function encoded(request: object): string {
  try {
    return JSON.stringify(request, faithful);
  } catch (cause) {
    throw new SpragError(`cannot be sent as JSON: ${describe(cause)}`, { cause });
  }
}

/** JSON has `null` for NaN and `{}` for a Map, so a rule would judge something other than what runs. */
function faithful(_key: string, value: unknown): unknown {
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "number":
      if (!Number.isFinite(value)) throw new TypeError(`\`${value}\` has no JSON form`);
      return value;
    case "function":
    case "symbol":
      throw new TypeError(`a ${typeof value} has no JSON form`);
    case "object":
      if (value === null || Array.isArray(value)) return value;
      if (Object.prototype.toString.call(value) === "[object Object]") return value;
      throw new TypeError(`a \`${value.constructor.name}\` has no JSON form`);
    default:
      return value;
  }
}

export function asText(output: unknown): string {
  try {
    return typeof output === "string" ? output : (JSON.stringify(output) ?? "null");
  } catch {
    return String(output);
  }
}

export function describe(error: unknown): string {
  // Where a name has several addresses, the error for all of them has a code and no message.
  return error instanceof Error
    ? error.message || ("code" in error ? `${error.code}` : error.name)
    : `${error}`;
}
