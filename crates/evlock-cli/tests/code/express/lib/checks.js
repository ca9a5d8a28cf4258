exports.isHost = (text) => /^[a-z0-9.-]+$/.test(text);
exports.looksFine = (text) => text.length < 100;
