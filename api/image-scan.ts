import type { z } from 'zod';
import { conditions, duration, flag, integer, optionalFields, text, time } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';

export const imageScanSchema = optionalFields({
  spec: optionalFields({
    image: text,
    tagName: text,
    gitrepoName: text,
    interval: duration,
    suspend: flag,
    secretRef: optionalFields({ name: text }),
    policy: optionalFields({ semver: optionalFields({ range: text }), alphabetical: optionalFields({ order: text }) }),
  }),
  status: optionalFields({
    conditions,
    observedGeneration: integer,
    canonicalImageName: text,
    latestImage: text,
    latestTag: text,
    latestDigest: text,
    lastScanTime: time,
  }),
});
export type ImageScan = KubeObject & z.infer<typeof imageScanSchema>;

export const IMAGE_SCAN = defineKind<ImageScan>(FLEET_API_VERSION, 'ImageScan', 'imagescans');
