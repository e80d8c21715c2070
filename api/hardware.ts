import type { Condition } from './conditions.js';
import { defineKind, type KubeObject } from './object.js';

export interface Node extends KubeObject {
  spec?: { unschedulable?: boolean };
  status?: { allocatable?: Record<string, string>; conditions?: Condition[] };
}

export const NODE = defineKind<Node>('v1', 'Node', 'nodes', 'Cluster');

interface DeviceTraits {
  nodeName?: string;
  attributes?: object;
  capacity?: object;
}

export interface ResourceSlice extends KubeObject {
  spec: {
    driver: string;
    nodeName?: string;
    pool: { name: string; generation?: number };
    /** `v1beta1` keeps the traits under `basic`. */
    devices?: (DeviceTraits & { name: string; basic?: DeviceTraits })[];
  };
}

export const DRA_GROUP = 'resource.k8s.io';

export const resourceSliceKind = (apiVersion: string) =>
  defineKind<ResourceSlice>(apiVersion, 'ResourceSlice', 'resourceslices', 'Cluster');
