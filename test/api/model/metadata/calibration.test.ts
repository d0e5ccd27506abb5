// The calibration of scores that TFLite's metadata can ask for.
import assert from "node:assert/strict";
import { calibrate } from "../../../../src/api/model/metadata/calibration.ts";
import { test } from "../../../support/test.ts";

const classes = [{ scale: 1, slope: 1, offset: 0 }, null, { scale: 0.5, slope: 2, offset: -1, minScore: 0.25 }];
const scoreOf = (transform, classIndex, score) =>
  Number(calibrate({ transform, defaultScore: 0.125, classes }, classIndex, score).toFixed(9));

test("a calibrated score is a sigmoid of the transformed one", () => {
  assert.equal(scoreOf("logit", 0, 0.8), 0.8);
  assert.equal(scoreOf("log", 0, 0.25), 0.2);
  assert.equal(scoreOf("identity", 2, 0.5), 0.25);
  assert.deepEqual([scoreOf("logit", 0, 0), scoreOf("logit", 0, 1), scoreOf("log", 0, -1)], [0, 1, 0]);
});

test("a class with no curve, or under its least score, gets the default", () => {
  assert.deepEqual([scoreOf("log", 1, 0.9), scoreOf("log", 2, 0.2), scoreOf("log", 3, 0.9)], [0.125, 0.125, 0.125]);
});
