import type { OutgoingHttpHeaders } from 'node:http';

/** A response body with its content type. */
export interface Content {
  readonly type: string;
  readonly body: string;
}

/** Thrown to answer a request with an error status and a line of text. */
export class HttpError extends Error {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;

  constructor(status: number, message: string, headers: OutgoingHttpHeaders = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}
