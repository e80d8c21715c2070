import { prepareRender } from '../render/prepare.js';
import { styleOf } from '../render/style.js';
import { decodeResources } from '../resources.js';
import type { Trial } from './check.js';

/** Parses raw YAML and builds Kustomize. It stops short of rendering charts, whose values depend on the cluster. */
export const prepareTrial: Trial = async ({ bundle: { metadata, spec } }, options) =>
  (await prepareRender({ name: metadata.name, resources: spec?.resources ?? [], options })).warnings;

/** The same without Kustomize, so it starts no process. */
export const parseTrial: Trial = async (scanned, options) =>
  styleOf(decodeResources(scanned.bundle.spec?.resources), options).kustomizeDir === undefined
    ? prepareTrial(scanned, options)
    : [];
