// Errors in words for someone at the page. The service's own are for programs, and name fields, bytes and routes.

/** Its message can be shown. One from the service also has its `kind`, and the `field` that it is about. */
export class PlainError extends Error {}

const TEXTS = {
  UnsupportedMedia:
    "This file is damaged, or is not an image in a supported format: JPEG, PNG, HEIC, WebP, AVIF, TIFF, BMP or GIF.",
  Unauthenticated: "This service needs its API key.",
  NotFound: "That prompt set, or that part of it, has been deleted.",
  TooSlow: "The upload was too slow. Check the connection, and try again.",
  Overloaded: "The service is busy. Try again in a moment.",
  ModelLoading: "The model that reads new words is being fetched, which happens once. Boxed examples work meanwhile.",
  ShuttingDown: "The service is stopping. Try again when it is back.",
};

/** Such as a proxy's own page. */
export const oddReply = ({ status }) =>
  new PlainError(`The service did not answer as expected (status ${status}). Try again.`);

export async function errorOfReply(reply) {
  const kind = reply.headers.get("x-error");
  if (!kind) return oddReply(reply);
  const { detail, field } = await reply.json();
  const id = reply.headers.get("x-request-id");
  const cause = field && detail.startsWith(`${field}: `) ? detail.slice(field.length + 2) : detail;
  const sentence = `${cause[0].toUpperCase()}${cause.slice(1)}.`.replaceAll("`", "");
  const text = kind === "Fault" ? `The service failed. Its log has the cause, under ${id}.` : (TEXTS[kind] ?? sentence);
  const retryAfterS = Number(reply.headers.get("retry-after")) || 0;
  return Object.assign(new PlainError(text), { kind, field, detail, retryAfterS });
}

/** Any other error is a fault of the page, and its text is for the console. */
export function wordsFor(error) {
  if (error instanceof PlainError) return error.message;
  reportError(error);
  return "Something went wrong in this page. Try again, or reload it.";
}

/** What `promise` gives, or else what `otherwise` does if the service answers with this kind of error. */
export const unless = (kind, promise, otherwise) =>
  promise.catch((error) => (error.kind === kind ? otherwise() : Promise.reject(error)));

/** A browser refuses to read a file that has changed on disk since the user chose it. */
export const bytesOf = (file) =>
  file.arrayBuffer().catch(() => {
    throw new PlainError("This file has been moved or changed since it was opened. Open it again.");
  });
