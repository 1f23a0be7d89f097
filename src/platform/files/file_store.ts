export interface BucketSettings {
  /** Of the bucket, or of a folder in it. */
  url: string;
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  region?: string;
}

/** Private files under generated names. Every method throws when the store cannot be reached. */
export interface FileStore {
  /** Settles once the file would survive a power cut. */
  put(name: string, bytes: Uint8Array<ArrayBuffer>): Promise<void>;
  /** Null when there is no such file. */
  get(name: string): Promise<Uint8Array | null>;
  /** Succeeds also when there is no such file. */
  delete(name: string): Promise<void>;
}
