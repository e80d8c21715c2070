import { keyOf, type Kind, type KubeObject } from '../../api/object.js';

export type Section = 'adopted' | 'changes' | 'removals' | 'different' | 'unsupported';

/** One write of the cutover. It applies only to the object as it was read. */
export interface Edit {
  readonly kind: Kind;
  readonly object: KubeObject;
  readonly annotations?: Record<string, string>;
  readonly spec?: object;
}

export interface Finding {
  readonly text: string;
  readonly objects: string[];
}

/** What a takeover would report and write. */
export class Plan {
  readonly edits: Edit[] = [];
  private readonly sections = new Map<Section, Map<string, Finding>>();

  /** Objects with the same finding are listed together. */
  note(section: Section, text: string, about: KubeObject | string): void {
    const findings = this.sections.get(section) ?? new Map<string, Finding>();
    const finding = findings.get(text) ?? { text, objects: [] };
    finding.objects.push(typeof about === 'string' ? about : keyOf(about.metadata));
    this.sections.set(section, findings.set(text, finding));
  }

  findings(section: Section): Finding[] {
    return [...(this.sections.get(section)?.values() ?? [])].map(({ text, objects }) => ({
      text,
      objects: objects.toSorted(),
    }));
  }
}
