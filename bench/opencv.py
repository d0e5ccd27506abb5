"""The peer for camera frames: OpenCV on one thread.

usage: opencv.py NV12 RGB CROP   where the first two are files of 1920x1080 frames, and the crop is JSON

For each "WORK CALLS" on stdin it does that work so many times, and prints the milliseconds for one and the value
at the centre of the first channel.
"""

import json
import math
import sys
import time

import cv2
import numpy

cv2.setNumThreads(1)
frame = numpy.fromfile(sys.argv[1], numpy.uint8).reshape(1620, 1920)
picture = numpy.fromfile(sys.argv[2], numpy.uint8).reshape(1080, 1920, 3)
crop = json.loads(sys.argv[3])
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


def turned(image, left=0, top=0):
    """The crop is a square. The image starts at (left, top) in the frame."""
    centre = (crop["x"] + crop["width"] / 2 - 0.5 - left, crop["y"] + crop["height"] / 2 - 0.5 - top)
    matrix = cv2.getRotationMatrix2D(centre, math.degrees(crop["angle"]), 192 / crop["width"])
    matrix[0, 2] += 95.5 - centre[0]
    matrix[1, 2] += 95.5 - centre[1]
    return cv2.dnn.blobFromImage(cv2.warpAffine(image, matrix, (192, 192)), 1 / 255)


def turned_nv12():
    """Converts only the colours of the box around the crop."""
    reach = crop["width"] / 2 * (abs(math.cos(crop["angle"])) + abs(math.sin(crop["angle"]))) + 2
    left, top = (int(crop[axis] + crop["width"] / 2 - reach) // 2 * 2 for axis in "xy")
    side = 2 * math.ceil(reach + 1)
    chroma = frame[1080:].reshape(540, 960, 2)[top // 2 : (top + side) // 2, left // 2 : (left + side) // 2]
    part = cv2.cvtColorTwoPlane(frame[top : top + side, left : left + side], chroma, cv2.COLOR_YUV2RGB_NV12)
    return turned(part, left, top)


WORKS = {
    "stretch": lambda: cv2.dnn.blobFromImage(rgb(), 1 / 255, (224, 224)),
    "letterbox": lambda: cv2.dnn.blobFromImageWithParams(rgb(), boxed),
    "letterbox-by-hand": by_hand,
    "turned-RGB": lambda: turned(picture),
    "turned-NV12": turned_nv12,
}

for line in sys.stdin:
    name, calls = line.split()
    start = time.perf_counter()
    for _ in range(int(calls)):
        blob = WORKS[name]()
    elapsed = (time.perf_counter() - start) * 1000 / int(calls)
    centre = blob.shape[2] // 2
    print("RESULT", json.dumps([elapsed, float(blob[0, 0, centre, centre])]), flush=True)
