import type { z } from 'zod';
import { bytes, integer, optionalFields, text } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';

export const contentSchema = optionalFields({
  content: bytes.describe("A Bundle's files, as gzipped JSON."),
  sha256sum: text.describe('The digest of that JSON before compression.'),
  status: optionalFields({ referenceCount: integer.describe('How many BundleDeployments name this Content.') }),
});

export type Content = KubeObject & z.infer<typeof contentSchema>;

export const CONTENT = defineKind<Content>(FLEET_API_VERSION, 'Content', 'contents', 'Cluster');
