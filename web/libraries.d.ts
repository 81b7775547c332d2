// Debian has no types for D3 or dagre, and its TypeScript predates compression streams.

declare module "d3-scale" {
  export interface Scale {
    (value: number): number;
    domain(): number[];
    domain(domain: number[]): Scale;
    range(): number[];
    range(range: number[]): Scale;
    invert(position: number): number;
    nice(count?: number): Scale;
    ticks(count?: number): number[];
  }
  export function scaleLinear(): Scale;
  export function scaleLog(): Scale;
}

declare module "d3-selection" {
  export interface Selected {
    readonly node: () => Element;
  }
  export function select(element: Element): Selected;
}

declare module "d3-zoom" {
import {Scale} from "d3-scale";
import {Selected} from "d3-selection";

  export interface Transform {
    readonly k: number;
    readonly x: number;
    rescaleX(scale: Scale): Scale;
    scale(factor: number): Transform;
    translate(x: number, y: number): Transform;
  }
  export interface Zoom {
    (target: Selected): void;
    on(type: "zoom", listener: () => void): Zoom;
    filter(accepts: () => boolean): Zoom;
    wheelDelta(doublings: () => number): Zoom;
    extent(extent: number[][]): Zoom;
    scaleExtent(extent: number[]): Zoom;
    translateExtent(extent: number[][]): Zoom;
    scaleBy(target: Selected, factor: number): void;
    translateBy(target: Selected, x: number, y: number): void;
    translateTo(target: Selected, x: number, y: number): void;
    transform(target: Selected, transform: Transform): void;
  }
  export function zoom(): Zoom;
  export function zoomTransform(element: Element): Transform;
  export const zoomIdentity: Transform;
}

declare module "dagre" {
  export interface Placed {
    x: number;
    y: number;
  }
  export interface Graph {
    setGraph(options: Record<string, string|number>): void;
    setNode(name: string, size: {width: number; height: number}): void;
    setEdge(from: string, to: string, options: {weight: number}): void;
    graph(): {width: number; height: number};
    node(name: string): Placed;
    edge(from: string, to: string): {points: Placed[]};
  }
  export const graphlib: {Graph: new () => Graph};
  export function layout(graph: Graph): void;
}

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "deflate");
}
