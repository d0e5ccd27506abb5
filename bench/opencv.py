"""The peer for camera frames: OpenCV on one thread.

usage: opencv.py FILE   where the file is a 1920x1080 NV12 frame

For each "WORK CALLS" on stdin it does that work so many times, and prints the milliseconds for one and the value
at the centre of the first channel.
"""

import json
import sys
import time

import cv2
import numpy

cv2.setNumThreads(1)
frame = numpy.fromfile(sys.argv[1], numpy.uint8).reshape(1620, 1920)
boxed = cv2.dnn.Image2BlobParams()
boxed.scalefactor = (1 / 255,) * 3
boxed.size = (640, 640)
boxed.paddingmode = cv2.dnn.DNN_PMODE_LETTERBOX
boxed.borderValue = (114,) * 3


def rgb():
    return cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)


def by_hand():
    padded = cv2.copyMakeBorder(cv2.resize(rgb(), (640, 360)), 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    return cv2.dnn.blobFromImage(padded, 1 / 255)


WORKS = {
    "stretch": lambda: cv2.dnn.blobFromImage(rgb(), 1 / 255, (224, 224)),
    "letterbox": lambda: cv2.dnn.blobFromImageWithParams(rgb(), boxed),
    "letterbox-by-hand": by_hand,
}

for line in sys.stdin:
    name, calls = line.split()
    start = time.perf_counter()
    for _ in range(int(calls)):
        blob = WORKS[name]()
    elapsed = (time.perf_counter() - start) * 1000 / int(calls)
    centre = blob.shape[2] // 2
    print("RESULT", json.dumps([elapsed, float(blob[0, 0, centre, centre])]), flush=True)
