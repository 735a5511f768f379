// Where audio comes from. A source has a `rate`; `start` takes what gets its samples, and what is
// called once after the last of them; `stop` ends it early.

const FILE_RATE = 16000;
const MAX_FILE_SECONDS = 600;

export async function microphone() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow a microphone only at localhost or over HTTPS. A file works anywhere.");
  }
  // The recognizer was trained on noisy speech, and not on what noise suppression leaves of it.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(`The microphone is not available: ${error.message}`);
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", options);
  let onEnd = () => {};
  const source = {
    rate: context.sampleRate,
    start(onSamples, ended) {
      onEnd = ended;
      capture.port.onmessage = ({ data }) => onSamples(data);
      context.createMediaStreamSource(stream).connect(capture);
    },
    stop() {
      if (!capture.port.onmessage) return;
      capture.port.onmessage = null;
      stream.getTracks().forEach((track) => track.stop());
      context.close();
      onEnd();
    },
  };
  stream.getAudioTracks()[0].onended = source.stop;
  return source;
}

export async function recording(file) {
  const decoder = new OfflineAudioContext(1, 1, FILE_RATE);
  const sound = await decoder.decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Error(`This browser cannot read ${file.name} as audio. Try WAV, FLAC or MP3.`);
  });
  if (sound.duration > MAX_FILE_SECONDS) {
    throw new Error(`${file.name} is longer than ${MAX_FILE_SECONDS / 60} minutes.`);
  }
  const samples = new Float32Array(sound.length);
  for (let channel = 0; channel < sound.numberOfChannels; channel++) {
    sound.getChannelData(channel).forEach((x, i) => (samples[i] += x / sound.numberOfChannels));
  }
  return {
    rate: FILE_RATE,
    start(onSamples, ended) {
      const size = FILE_RATE / 5;
      for (let at = 0; at < samples.length; at += size) onSamples(samples.subarray(at, at + size));
      ended();
    },
    stop() {},
  };
}
