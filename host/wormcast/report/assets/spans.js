// Runs of flits, by track and then by cycle, as `_packed` in scene.py lays them out.
class Spans {
  static async unpack(text, tracks) {
    const binary = atob(text);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Spans(new Int32Array(await new Response(stream).arrayBuffer()), tracks);
  }

  constructor(numbers, tracks) {
    this.begins = numbers.subarray(0, tracks + 1);
    const count = this.begins[tracks];
    const column = (n) => numbers.subarray(tracks + 1 + n * count, tracks + 1 + (n + 1) * count);
    [this.cycle, this.flits, this.item, this.flit] = [0, 1, 2, 3].map(column);
    for (let i = 1; i < count; i++) this.cycle[i] += this.cycle[i - 1];
  }

  // The first span of a track that ends after `cycle` begins, or else the track's end.
  from(track, cycle) {
    let [low, high] = [this.begins[track], this.begins[track + 1]];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.cycle[middle] + this.flits[middle] > cycle) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  // The span of a track that holds a cycle, or -1.
  at(track, cycle) {
    const span = this.from(track, cycle);
    return span < this.begins[track + 1] && this.cycle[span] <= cycle ? span : -1;
  }

  // The first cycle in which a track is busy.
  first(track) {
    const span = this.begins[track];
    return span < this.begins[track + 1] ? this.cycle[span] : Number.MAX_SAFE_INTEGER;
  }

  // The flit at a track in a cycle, in words.
  describe(track, cycle, items) {
    const span = this.at(track, cycle);
    if (span < 0) return "idle";
    const flit = this.flit[span] + cycle - this.cycle[span];
    return (flit < 0 ? "" : `flit ${flit} of `) + items[this.item[span]];
  }
}
