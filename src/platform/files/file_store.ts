export interface BucketSettings {
  /** Of the bucket, or of a folder in it. */
  url: string;
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  region?: string;
}
