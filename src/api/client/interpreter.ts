import { invalid } from "../../base/error.ts";
import { Runnable } from "../interpreter/runnable.ts";
import { Connection, type ConnectOptions } from "./connection.ts";

/**
 * One model on a server of the Open Inference Protocol. It needs only `fetch`.
 *
 * @example
 * await using model = await Interpreter.connect("http://localhost:8000/v2/models/net");
 * const { probs } = await model.run({ image: Tensor.alloc("float32", [1, 3, 224, 224]) });
 */
export class Interpreter extends Runnable {
  private constructor(connection: Connection) {
    if (!(connection instanceof Connection)) throw invalid("Make an Interpreter with Interpreter.connect");
    super(connection);
  }

  /** Asks the server about the model, at a URL such as "http://host/v2/models/NAME". */
  static async connect(serverUrl: string | URL, options?: ConnectOptions): Promise<Interpreter> {
    return new Interpreter(await Connection.open(serverUrl, options));
  }
}
