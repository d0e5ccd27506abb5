import { Tensor } from "../../../src/mod.ts";

export default { given: () => ({ tensor: Tensor.from([0.5, -1], [2]) }) };
