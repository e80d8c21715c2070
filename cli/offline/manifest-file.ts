import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../../api/errors.js';
import type { Kind, KubeObject } from '../../api/object.js';
import { parseDocuments } from '../../api/yaml.js';
import { objectsIn, textOf, type Placed } from '../../bundles/render/manifests.js';

/** A file of Fleet objects, as an earlier command printed it. `-` is standard input. */
export class ManifestFile {
  readonly name: string;
  private readonly placed: Placed[];

  constructor(path: string) {
    const name = (this.name = path === '-' ? 'standard input' : path);
    const text = textOf(readFileSync(path === '-' ? 0 : path), name);
    this.placed = parseDocuments(text, name, { largeIntegers: 'round' }).flatMap(({ value, lineOf }) =>
      objectsIn({ value, placeOf: (path) => `${name}:${lineOf(path)}` }),
    );
  }

  /** The objects of one kind, of which there must be at least one. `fields` checks them and leaves out the unknown. */
  all<T extends KubeObject>(kind: Kind<T>, fields: z.ZodRawShape): [T, ...T[]] {
    const [first, ...rest] = this.placed
      .filter(({ object }) => object.kind === kind.kind)
      .map(({ object, place }) => {
        const { data, error } = z.object(fields).safeParse(object);
        const [issue] = error?.issues ?? [];
        if (issue) throw new InputError(`${place}: ${toDotPath(issue.path)}: ${issue.message}`);
        return { metadata: object.metadata, ...data } as T;
      });
    if (!first) throw new InputError(`${this.name} holds no ${kind.kind}`);
    return [first, ...rest];
  }
}
