// ChirpStack ADR plugin: relays the advice that `guardband bridge chirpstack` leaves in a device's
// variable `guardband`, as "data rate,power index,NbTrans,frame counter".

// A device whose requests for a downlink go unanswered for 32 uplinks starts to back off by
// itself. Older advice would undo that.
const ADVICE_FRAMES = 32;

export function id() {
  return "guardband";
}

export function name() {
  return "guardband";
}

export function handle(req) {
  const unchanged = { dr: req.dr, txPowerIndex: req.txPowerIndex, nbTrans: req.nbTrans };
  const advice = /^(\d+),(\d+),(\d+),(\d+)$/.exec(req.deviceVariables.guardband);
  const uplink = req.uplinkHistory[req.uplinkHistory.length - 1];
  if (!req.adr || !advice || !uplink) return unchanged;

  const [dr, txPowerIndex, nbTrans, fCnt] = advice.slice(1).map(Number);
  const age = uplink.fCnt - fCnt; // negative after a rejoin
  if (age < 0 || age > ADVICE_FRAMES) return unchanged;

  // ChirpStack sends whatever it is given.
  return {
    dr: clamp(dr, req.minDr, req.maxDr),
    txPowerIndex: clamp(txPowerIndex, 0, req.maxTxPowerIndex),
    nbTrans: clamp(nbTrans, 1, 3),
  };
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
