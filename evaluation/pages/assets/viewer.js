// One game of a reel: its board and a scrubber.

function viewGame(parent, reel, first, count, perSecond) {
  const board = new Board(parent);
  const scrubber = new Scrubber(parent, count - 1, perSecond, (step) => {
    const frame = reel.frame(first + step);
    board.show(frame);
    return frame.label;
  });
  document.onkeydown = (event) => scrubber.obey(event);
  scrubber.go(0);
  return scrubber;
}
