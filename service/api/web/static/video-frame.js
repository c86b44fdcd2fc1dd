// A frame of a video file, or a still from a camera. The browser decodes it, so the file is never uploaded.

import { PlainError } from "./errors.js";

const UNREADABLE =
  "This browser cannot read that file. Open a full-size still of it instead, such as from: ffmpeg -i VIDEO -frames:v 1 frame.png";

/** A browser stretches pixels that are not square, as many cameras' are, but `lookalike watch` counts the stored ones. */
function storedSize(video) {
  const frame = new VideoFrame(video);
  const { width, height } = frame.visibleRect;
  const isTurned = frame.rotation % 180 || (width === video.videoHeight && height === video.videoWidth);
  frame.close();
  return isTurned ? { width: height, height: width } : { width, height };
}

async function openVideo(file) {
  const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true, preload: "auto" });
  const close = () => URL.revokeObjectURL(video.src);
  try {
    await new Promise((resolve, reject) =>
      Object.assign(video, { onseeked: resolve, onerror: reject, src: URL.createObjectURL(file) }).addEventListener(
        "loadedmetadata",
        () => (video.currentTime = 0.001), // only a seek is sure to decode a frame
      ),
    );
    return { picture: video, video, ...storedSize(video), close };
  } catch {
    close();
    throw new PlainError(UNREADABLE);
  }
}

/** Its `picture` can be drawn, at `width` and `height`. Only a video has a `video`, which can be moved to another frame. */
export const openFrame = (file) =>
  createImageBitmap(file).then(
    (picture) => ({ picture, width: picture.width, height: picture.height, close: () => picture.close() }),
    () => openVideo(file),
  );
